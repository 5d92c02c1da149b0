"""Tool definitions, and the files and packages that must be sent to a platform for a tool to run there."""
