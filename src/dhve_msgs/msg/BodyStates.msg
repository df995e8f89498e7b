# A batch of body states that fits one 1,200-byte datagram. More bodies mean more batches.

StreamHeader header
int64 echo_stamp_ns  # the newest stamp heard from the reader, or 0; for clock estimation
int64 echo_held_ns   # how long ago it was heard
BodyState[<=10] bodies
uint32 checksum      # over every field above; 0 means unchecked
