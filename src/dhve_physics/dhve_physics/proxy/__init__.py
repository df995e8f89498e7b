"""The sphere that stands in for a device: it follows the device, and never enters a body."""
