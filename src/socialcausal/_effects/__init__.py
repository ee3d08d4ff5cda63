"""The effects of pinning, on arrays. `solver.py` has the interface, and `link.py` the step to an effect."""
