# One fingertip, in the world frame and SI units.

geometry_msgs/Point position
int32 body      # the object that it touches, or -1
float64 depth   # under that object's undented surface
float64 force   # asked of its actuator
