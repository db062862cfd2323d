"""Neural networks, compiled or in torch, and the agents that play them."""
