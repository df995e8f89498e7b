# The absolute state of one rigid body's frame, in the world frame and SI units.

uint32 body  # its index in the scene
geometry_msgs/Point position
geometry_msgs/Quaternion orientation
geometry_msgs/Vector3 linear_velocity
geometry_msgs/Vector3 angular_velocity
