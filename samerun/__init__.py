"""The supported Python API of samerun."""
