"""Neural networks, and the agent that plays one. Only this package's submodules import torch."""
