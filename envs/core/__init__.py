"""Games, states, batches and replays, for any game."""
