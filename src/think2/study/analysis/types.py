"""The results as data: the format of `think2 study report --json`. Shares are fractions, not percentages."""

from typing import Literal

from think2.evaluation.report.types import Interval
from think2.reasoning.records.events import Record
from think2.study.records import Design


class Share(Interval):
    """The estimate is weighted, and `count` and `total` are not."""

    count: int
    total: int


class Wins(Record):
    """The studied strategy on one comparison, against one baseline or, with `None`, against all."""

    baseline: str | None
    comparison: str
    rate: Share | None
    """Of the ratings that are not ties."""
    ties: int
    pairs_won: int
    pairs_lost: int
    p: float


class Errors(Record):
    baseline: str | None
    of_strategy: Share | None
    of_baseline: Share | None
    shared: int
    p: float


class Funnel(Record):
    """Each stage is a share of all the errors, not of the stage before."""

    arm: Literal["strategy", "baseline"]
    baseline: str | None
    errors: int
    stages: dict[str, Share | None]


class Checks(Record):
    """What else might explain the wins on one comparison."""

    comparison: str
    chose_a: Share | None
    side_p: float | None
    """Fisher's exact test of the winner against the side that it stood on."""
    chose_longer: Share | None
    at_equal_length: Interval | None
    chose_correct: Share | None
    """Among the pairs in which the run graded exactly one answer correct."""


class Agreement(Record):
    question: str
    units: int
    """Pairs, or for a question about one trace, traces."""
    same: float | None
    alpha: float | None


class Panel(Record):
    """The ratings of all people, or of one model. Two panels are never pooled."""

    source: Literal["people", "model-labelled"]
    model: str | None
    raters: int
    ratings: int
    pairs: int
    unreadable: int
    strategy_longer: float
    """The share of rated pairs in which the studied strategy's trace is the longer."""
    wins: list[Wins]
    errors: list[Errors]
    funnels: list[Funnel]
    checks: list[Checks]
    agreement: list[Agreement]
    """Between raters; for a model, between the two side orders."""
    with_people: list[Agreement]


class Results(Record):
    version: Literal[1] = 1
    design: Design
    pairs: int
    ratings_missing: int
    weighted: bool
    panels: list[Panel]
