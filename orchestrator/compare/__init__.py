"""Comparing results row by row. It runs nothing and reads nothing but the results."""
