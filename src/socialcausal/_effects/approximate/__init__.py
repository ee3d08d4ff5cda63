"""Questions that try every agent, answered past the reach of the factorization."""
