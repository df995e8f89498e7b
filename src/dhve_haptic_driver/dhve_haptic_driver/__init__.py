"""Haptic devices, force safety and the driver."""
