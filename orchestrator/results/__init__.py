"""The result file: its format, and everything that is derived from what it records."""
