"""The benchmarks of `dhve bench`."""
