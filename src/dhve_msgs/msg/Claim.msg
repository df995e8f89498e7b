# The bodies that a site simulates itself, for the server. It fits 1,200 bytes.
# More bodies take turns. A site that simulates none sends none.

StreamHeader header
Grip grip
geometry_msgs/Wrench partners  # of the others on the gripped body, about its centre of mass
BodyState[<=6] bodies
uint8 in_hand    # bit i: bodies[i] is touched, itself or through others; otherwise it coasts
uint8 struck     # bit i: it has lately collided with a body that the site did not simulate
uint32 checksum  # over every field above; 0 means unchecked
