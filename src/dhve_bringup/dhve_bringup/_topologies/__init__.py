"""The shipped topologies, and the parts that they share."""
