"""From a path or an open file to text, with a log of what was assumed."""
