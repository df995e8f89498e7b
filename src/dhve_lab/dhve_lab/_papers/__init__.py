"""The reproductions of the five papers."""
