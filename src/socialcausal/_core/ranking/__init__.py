"""Products with the matrix of effects, and the iterations on them."""
