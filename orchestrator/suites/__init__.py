"""Suites: pinned repositories and the queries to ask of them."""
