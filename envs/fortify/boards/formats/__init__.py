"""The file formats that boards are read from, each into a `Draft`."""
