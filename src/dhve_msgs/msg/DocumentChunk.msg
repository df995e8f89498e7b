# One piece of a document, such as a scene with its geometry. Reliable and transient-local.

string<=64 sha256  # of the whole document, in hexadecimal
uint32 index
uint32 count
uint8[<=60000] data
