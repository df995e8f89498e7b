"""Builds and installs DHVE where there is no ROS 2 install, and so no colcon."""
