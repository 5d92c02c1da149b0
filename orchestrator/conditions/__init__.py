"""Conditions: the ways in which machines differ, and in which one can imitate another (`--vary NAME=VALUE`)."""
