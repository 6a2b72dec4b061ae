"""Turns the rows of a log into answers to check, for `think2 check`."""
