"""Tool definitions, and everything that must be shipped for a tool to run on a target."""
