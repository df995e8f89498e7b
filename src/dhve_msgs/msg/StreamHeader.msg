# Opens every stream message, so that a reader can survive loss, reordering and restarts.

uint32 sender    # 0 for the server, N for user N
uint32 epoch     # changes whenever the sender restarts
uint32 sequence  # counts this stream's messages, and wraps
int64 stamp_ns   # the sender's wall clock
