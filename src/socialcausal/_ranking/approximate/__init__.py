"""The approximate ranking, in memory that grows with the links. rounds.py has the outline."""
