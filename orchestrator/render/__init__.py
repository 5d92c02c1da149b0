"""Showing results and comparisons as text, Markdown, HTML and JSON."""
