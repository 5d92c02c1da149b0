"""Compares versions of one tool on one machine: `diff` measures two, and `bisect` finds those that changed a row."""
