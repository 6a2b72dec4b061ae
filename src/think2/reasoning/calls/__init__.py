"""One call to a model: its caps, its cache and its events."""
