"""The shipped coupling schemes. Each is a plug-in like any other."""
