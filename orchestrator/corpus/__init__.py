"""Corpora: pinned repositories and releases, fetched once and kept as parcels."""
