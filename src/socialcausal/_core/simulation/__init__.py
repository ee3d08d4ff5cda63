"""The learning recursion with random observations."""
