# A batch of one physics step's contact events that fits one 1,200-byte datagram.

StreamHeader header
ContactEvent[<=8] events
