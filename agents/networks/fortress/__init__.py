"""What networks know of Fortress, in tensors."""
