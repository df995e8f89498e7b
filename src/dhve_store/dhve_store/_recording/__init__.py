"""A scribe in each loop copies its messages to memory, and one recorder writes the bag."""
