# One user's hand on that user's own replica of a body, in SI units.

uint8 RELEASED=0  # the hand has left it, and it may still move
uint8 PRESSED=1   # by a proxy, which can only push and rub
uint8 HELD=2      # by a grab, or as a tool

uint32 user  # 0 if there is no grip
uint8 kind
BodyState state
geometry_msgs/Point point     # where the hand acts, in the body's frame
geometry_msgs/Vector3 normal  # into the body, in its frame; zero unless PRESSED
geometry_msgs/Wrench wrench   # on the body, about that point, in world axes
float64 stiffness  # of the spring between device and body
float64 work       # all that the hand has done on bodies so far
float64 age        # seconds from the grip's sampling to this message's sending, or to the server
