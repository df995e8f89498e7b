"""The network emulator, probe and reflector."""
