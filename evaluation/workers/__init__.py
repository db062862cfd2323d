"""The machinery under `dicefort.evaluation.jobs`: packing jobs, and the processes that run them."""
