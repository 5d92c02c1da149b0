"""Transports copy the worker, the tool and the corpora to a platform, run the worker, and return its output."""
