"""The table, in the browser and in the terminal."""
