"""Runs a suite with a tool on platforms, and turns what the workers send back into results."""
