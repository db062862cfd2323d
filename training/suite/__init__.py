"""One algorithm on one task of the benchmark suite: its environments, its steps and its score."""
