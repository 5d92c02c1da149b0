"""Platform files: where a run happens."""
