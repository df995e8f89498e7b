"""Compiled-kernel tools, quaternions, records, the table reader and errors; no ROS."""
