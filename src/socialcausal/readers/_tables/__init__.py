"""Tables from any source, and their cells as labels and numbers."""
