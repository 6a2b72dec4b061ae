"""The settings that shape a task's items."""

from dataclasses import dataclass
from pathlib import Path

from think2.evaluation.files import FileOptions


@dataclass(frozen=True, kw_only=True)
class TaskOptions(FileOptions):
    """The inherited fields apply to the user's files and rows, and these to the built-in tasks and recordings."""

    data_dir: Path | None = None
    """A folder to read the benchmarks from, in place of downloading them."""
    seed: int = 0
    """For the order of TruthfulQA's options and for CorrectBench's wrong answers."""
    all_tests_shown: bool = False
    """Whether MBPP shows every assert that grades it, as the paper does, or only the first."""
    system: str | None = None
    """In place of the system prompt of each recorded request."""
    describes_schema: bool = False
    """Whether a recorded request's prompt must describe its schema, for a model that cannot be sent one."""
