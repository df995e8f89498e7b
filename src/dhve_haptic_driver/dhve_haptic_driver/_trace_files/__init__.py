"""What the columns of a recorded motion mean."""
