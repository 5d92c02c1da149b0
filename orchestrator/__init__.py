"""The implementation of samerun. The supported Python API is the `samerun` package."""

__version__ = "0.1.0"
