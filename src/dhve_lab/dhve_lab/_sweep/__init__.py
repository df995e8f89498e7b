"""Grids of simulated runs."""
