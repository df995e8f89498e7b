"""Scenes, geometry, contact solvers and the physics server."""
