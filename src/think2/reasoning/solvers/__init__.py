"""Ways to make an attempt, one a file."""
