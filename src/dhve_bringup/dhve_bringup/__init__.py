"""Topologies, their launch files and their configuration."""
