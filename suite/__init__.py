"""The benchmark suite: its tasks, a run on one, and sweeps over many."""
