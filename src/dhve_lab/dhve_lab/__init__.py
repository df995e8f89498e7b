"""Reports, reproductions, studies, sweeps and benchmarks."""
