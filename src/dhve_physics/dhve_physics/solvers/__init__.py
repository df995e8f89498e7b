"""The built-in contact solvers. `dhve_physics.constraints` describes their interface."""
