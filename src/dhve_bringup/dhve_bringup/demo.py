"""What the demo runs, for the command line, benchmarks and tests alike."""

DEMO_TOPOLOGY = "client_server"
DEMO_ARGUMENTS = {"scene": "hand_over", "users": "2", "network": "ncsu"}
DEMO_TIDYING = {"physics.tidy": "true"}
"""For its own scene: whatever is dropped or knocked away comes back for the next round."""
DEMO_VIEWING = {"viewer": "web", "device": "guided"}
"""What `dhve demo` adds: a page, and simulated hands that a person can lead from it."""
DEMO_SECONDS = 15.0
