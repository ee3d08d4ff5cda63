"""From a table of posts to beliefs at each step."""
