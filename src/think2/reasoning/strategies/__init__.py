"""Ways to answer a question, one a file, and the context that each is given."""
