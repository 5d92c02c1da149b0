"""A small BM25 symbol retriever: the tool that samerun measures unless told otherwise.

This folder is shipped alone to targets, so it uses the standard library of Python 3.9 and relative
imports only. Scores depend on the sources' text and nothing else; the order in which the file system
lists them shows only among equal scores.
"""

# Raise it whenever symbols, terms or scores change: it also invalidates stored indexes.
VERSION = "1.0.0"
