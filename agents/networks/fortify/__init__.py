"""What networks know of Fortify, in tensors."""
