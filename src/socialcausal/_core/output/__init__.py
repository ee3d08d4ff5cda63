"""Text for files."""
