"""Several versions of one tool on one machine: two by turns, or a search for those that changed a row."""
