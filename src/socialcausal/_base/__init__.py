"""What every layer needs and the field has no word for: checks, results, threads, memory and files."""
