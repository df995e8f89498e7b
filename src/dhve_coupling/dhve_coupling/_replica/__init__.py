"""A local replica of the bodies in hand, and the law that joins it to partners."""
