"""The parts of the benchmark of perwatt tune."""
