"""The dhve command."""
