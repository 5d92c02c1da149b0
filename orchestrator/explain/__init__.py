"""Finding out by experiment why rows differ. See docs/experiments.md."""
