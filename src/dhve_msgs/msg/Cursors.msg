# One batch of a user's partners. More than fit come in further batches with the same stamp.

StreamHeader header
Cursor[<=16] cursors
uint32 checksum  # over every field above; 0 means unchecked
