"""The exact ranking, from passes over the rows of C."""
