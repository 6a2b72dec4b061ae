"""Turns rows into questions with gold answers, for `think2 eval`."""
