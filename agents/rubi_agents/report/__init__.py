"""The results section of a paper, from benchmarks' folders."""
