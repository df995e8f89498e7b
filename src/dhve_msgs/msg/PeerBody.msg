# One body of a peer's copy of the scene.

BodyState state
float32[<=6] numbers  # the scheme's own, such as a wave variable
