"""Checks that call no model."""
