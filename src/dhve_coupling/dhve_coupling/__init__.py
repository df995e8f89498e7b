"""Virtual-coupling schemes and the peer."""
