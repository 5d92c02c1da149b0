"""Fetches the pinned repositories and releases of a suite once, and caches each as an archive."""
