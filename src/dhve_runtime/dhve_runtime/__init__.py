"""The real-time executor, the simulator, the message codec and the node shell."""
