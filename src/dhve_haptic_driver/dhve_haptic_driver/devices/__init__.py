"""The built-in `dhve.devices` plug-ins."""
