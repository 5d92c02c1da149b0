"""`samerun init`: the files with which a project starts."""
