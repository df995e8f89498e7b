# A contact begins, slides or ends. In the world frame and SI units.

uint8 BEGIN=0
uint8 SLIDE=1  # repeats while it slides, and comes once more, with speed 0, when it sticks
uint8 END=2

uint8 kind
uint32 user        # whose proxy or tool the first party is; 0 between free bodies
int32 body         # the first party's index in the scene, or -1 for a sphere proxy
int32 other_body
int32 material     # 0 is the default material, then the scene's in order; -1 for a sphere proxy
int32 other_material

geometry_msgs/Point point
geometry_msgs/Point other_point  # the same point in the other body's frame
geometry_msgs/Vector3 normal     # out of the other body
geometry_msgs/Vector3 force      # on the first party, friction included
float64 impact_speed             # along the normal, when the contact began
float64 sliding_speed
