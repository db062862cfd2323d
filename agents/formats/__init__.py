"""The files that hold agents: checkpoints, run folders, ONNX and SB3 archives."""
