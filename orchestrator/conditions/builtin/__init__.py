"""A module for each condition that any tool may meet. The registry finds the class that each defines."""
