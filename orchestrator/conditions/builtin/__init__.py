"""A module for each condition that any tool may meet. The registry finds its `CONDITION`."""
