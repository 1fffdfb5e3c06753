"""What the Python tests and the benchmarks share. No module here holds a test."""
