"""What a study stores about its design and its pairs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from think2.reasoning.records.events import Record

Side = Literal["a", "b"]
SIDES: tuple[Side, Side] = ("a", "b")


def opposite(side: Side) -> Side:
    return "b" if side == "a" else "a"


class Design(Record):
    model: str
    """The model that wrote the traces."""
    strategy: str
    baselines: list[str]
    tasks: list[str]
    seed: int = 0
    per_rater: int = 10
    overlap: float = 0.2
    """The share of pairs that two raters get."""
    oversample: float | None = None
    """The share of pairs that were to have an error or a revision."""
    neutral_headings: bool = False
    reference: bool = True
    thinking: bool = True
    all_attempts: bool = False
    warnings: Sequence[str] = ()


class Pair(NamedTuple):
    """The studied strategy and one baseline on one question, without their text."""

    id: int
    task: str
    item: str
    question: int
    """The same for all pairs of one question."""
    baseline: str
    eventful: bool
    """Whether the run found an error or a revision in either trace."""
    weight: float
    """Undoes the oversampling; 1 without it."""
    wanted: int
    """How many people are to rate it."""
    first_side: Side
    """Where its first rater sees the studied strategy."""
    strategy_length: int
    baseline_length: int
    """In characters shown."""
    strategy_correct: bool | None
    baseline_correct: bool | None
    """The run's grade, or `None` where it gave none."""


class Section(NamedTuple):
    label: str
    text: str


class Texts(NamedTuple):
    question: Sequence[Section]
    strategy: Sequence[Section]
    baseline: Sequence[Section]

    def by_side(self, side: Side) -> dict[Side, Sequence[Section]]:
        """Always A first, so that the order of the keys tells nothing."""
        return {each: self.strategy if each == side else self.baseline for each in SIDES}
