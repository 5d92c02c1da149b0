"""Each command as one typed function. The command line and the `samerun` package both call these."""
