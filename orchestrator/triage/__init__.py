"""Reads an outsider's reproduction report and judges it against a reference."""
