"""Reads a user's own data: CSV, TSV, JSON, JSON Lines, xlsx, Parquet, or rows from Python.

`formats` yields records, `table` puts each cell under its role, and `questions` or `logs` makes the items.
"""

from think2.evaluation.files.formats import SUFFIXES
from think2.evaluation.files.options import FileOptions
from think2.evaluation.files.questions.summary import RULES
from think2.evaluation.files.questions.task import RowsTask

__all__ = ["RULES", "SUFFIXES", "FileOptions", "RowsTask"]
