"""Transports carry the worker and its parcels to a target, and its output back."""
