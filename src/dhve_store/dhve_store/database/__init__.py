"""The database of users, materials, objects and environments."""
