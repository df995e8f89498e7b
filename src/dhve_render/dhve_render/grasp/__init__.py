"""Precision grasping of a spring, a ball and a can, after Burdea et al."""
