"""Bags, and the database of users, materials, objects and environments."""
