"""Linear algebra on sparse M-matrices. Nothing here knows of beliefs or labels."""
