"""Results as pages, plots, files and terminal text."""
