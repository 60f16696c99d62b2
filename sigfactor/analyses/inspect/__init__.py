"""Shows how a file was read."""
