"""Records that mirror ROS messages. The codec checks them against the definitions."""
