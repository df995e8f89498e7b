"""Forces from contact, and the renderer."""
