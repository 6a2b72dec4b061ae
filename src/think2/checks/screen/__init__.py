"""Compare an answer with the documents that it should rest on, with no model."""

from think2.checks.screen.report import Comparison, Grounding, compare

__all__ = ["Comparison", "Grounding", "compare"]
