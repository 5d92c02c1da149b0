"""Deciding whether a result may be published, and recording where it came from."""
