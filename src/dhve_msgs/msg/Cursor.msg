# Where one user is, for their partners to see.

uint32 user              # 1, 2, ...
int32 touched_body       # its index in the scene, or -1
uint32 buttons           # one bit for each of the first 32
geometry_msgs/Pose pose  # of their proxy or tool, in the world frame
