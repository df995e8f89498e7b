"""The `physics` node: the true world, pushed by every user."""
