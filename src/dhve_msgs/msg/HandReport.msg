# What one user's gloved hand does and feels.

StreamHeader header
uint32 layout      # as in the GraspBody messages that this site has heard
uint32 generation

float64[<=15] joints      # in the order of glove/joints
Fingertip[<=3] fingertips  # thumb, index, middle

int32 held_body  # or -1
geometry_msgs/Pose held_pose
float64 held_compression
Dent[<=8] dents  # made here, and repeated until the server shows them

uint32 checksum  # over every field above; 0 means unchecked
