"""Studies with people: protocols, running them in a browser, and their statistics."""
