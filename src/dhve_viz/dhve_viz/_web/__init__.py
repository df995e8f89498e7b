"""The browser viewer. Nothing here is imported before a node starts, but `node`."""
