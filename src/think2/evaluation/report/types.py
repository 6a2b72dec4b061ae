"""The report as data: the format of `think2 report --json`. Shares and gaps are fractions, not percentages."""

from collections.abc import Sequence
from typing import Any, Literal

from think2.answers import Outcome
from think2.reasoning.records.events import Record


class Interval(Record):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float


class Rate(Interval):
    """`count` of `total`, with a 95% Wilson interval."""

    count: int
    total: int


class Accuracy(Rate):
    """The accuracy lies between `least` and `most`, and the interval runs from below the one to above the other.

    `count` and `value` take each guessed grade as it was read, so they are known only where `guessed` is 0.
    """

    guessed: int
    least: float
    most: float
    """If every guessed grade is wrong, and if every one is right."""


class Spend(Record):
    """Means per item that did not error. Router calls, and calls reused from another strategy, are included."""

    prompt_tokens: float
    completion_tokens: float
    tokens: float
    calls: float
    seconds: float
    seconds_p95: float | None
    cost: float | None
    """`None` unless every item has one."""


class Paths(Record):
    """A router against its two paths, on the items that it and both static strategies have, guesses aside."""

    fast_strategy: str
    slow_strategy: str
    routed: Rate
    random: float
    """The expected accuracy of sending the same share of items down the fast path at random."""
    oracle: Rate
    chose_right: Rate | None
    """Among the items that exactly one path gets right."""
    p: float
    """Fisher's exact test of the route against which path was right, on those items. Not corrected."""


class Routing(Record):
    fast: Rate
    unreadable: int
    paths: Paths | None


class Review(Record):
    wrong_to_right: Rate | None
    right_to_wrong: Rate | None


class Funnel(Record):
    """The next four are counts among the `wrong_drafts`, each on its own: a draft may be fixed without a diagnosis."""

    wrong_drafts: int
    noticed: int
    diagnosed: int
    fix_tried: int
    fixed: int
    right_drafts: int
    broken: int


class Confidence(Record):
    """Of the graded answers that have a confidence. Abstentions and guessed grades are left out."""

    items: int
    mean: float
    accuracy: float
    calibration_error: float


class Result(Record):
    """One strategy on one task. A rate is `None` where it has no items, and some also in a brief report."""

    strategy: str
    pending: int
    outcomes: dict[Outcome, int]
    """Guessed grades are not among these."""
    accuracy: Accuracy | None
    """Errored and ungraded items are outside the total. An abstention is inside it, and not correct."""
    coverage: Rate | None
    accuracy_answered: Accuracy | None
    cut_off: int
    right_unquoted: int
    judged: int
    guessed: int
    """Grades that rest on a guess at which part of the reply is the answer."""
    estimated: int
    saw_all_tests: int
    fitted: int
    accuracy_unfitted: Accuracy | None
    spend: Spend | None
    routing: Routing | None = None
    review: Review | None = None
    funnel: Funnel | None = None
    by_status: dict[str, Accuracy] | None = None
    confidence: Confidence | None = None
    fields: dict[str, Rate] | None = None
    """For JSON, by path. The members of a list count as one field, such as `$.lines[*].price`."""


class Split(Record):
    fixed: int
    broken: int


class Comparison(Record):
    """`candidate` against `baseline`, on the graded items that both have."""

    baseline: str
    candidate: str
    items: int
    fixed: int
    """Right under the candidate only."""
    broken: int
    """Right under the baseline only."""
    guessed: int
    """Items that a guessed grade leaves open. They are neither fixed nor broken."""
    gap: float
    """`fixed` less `broken`, over `items`."""
    low: float
    high: float
    """The gap's 95% interval, not corrected. It covers both `worst` and `best`."""
    p: float
    """The highest that the guessed grades allow."""
    p_holm: float
    """Corrected over the list that this comparison stands in."""
    significant: bool
    """Whether `p_holm` is under 0.05."""
    hangs_on_guesses: bool
    """Whether it is not significant, but would be if the guessed grades fell one way."""
    worst: Split
    best: Split
    """The counts if every guessed grade went against the candidate, or for it. Identical replies stay tied."""


class Advice(Record):
    verdict: Literal["best", "equal", "undecided", "no_comparison"]
    """`best` beat every other strategy. `equal` is the cheapest unbeaten one, and within two points of every other."""
    strategy: str | None
    """Where `undecided`, merely the cheapest that no other has beaten."""
    unbeaten: Sequence[str] = ()
    possible_gap: float | None = None
    """How much more accurate another strategy may still be, with 95% confidence over all of them."""
    text: str


class TaskReport(Record):
    name: str
    data_hash: str
    rule: str
    size: int
    items: int
    """How many of the task's `size` items the run holds."""
    results: list[Result]
    comparisons: list[Comparison]
    advice: Advice
    paper: dict[str, dict[str, float]] | None
    """Under the preset: the paper's accuracies, by its model and our name for the strategy."""


class Overall(Record):
    """All tasks pooled, item by item, so that a larger task weighs more."""

    comparisons: list[Comparison]
    advice: Advice


class Caveat(Record):
    kind: Literal[
        "errors", "refused", "router", "unfinished", "ungraded", "fitted", "saw_all_tests", "estimated", "preset",
        "gathered", "guessed",
    ]  # fmt: skip
    """`errors`: calls failed. `refused`: the server refused questions. `router`: a tenth or more of its decisions were
    unreadable. `unfinished`: results are missing. `ungraded`: they have no gold, or need a judge. `fitted`: the profile
    was fitted on these questions. `saw_all_tests`: a strategy could run the tests that grade it. `estimated`: tokens
    were not counted. `preset`: how the run differs from the paper's. `gathered`: it holds only `calibrate`'s attempts.
    `guessed`: some grades are guesses."""
    text: str


class Paid(Record):
    """What was really sent to one model. A reused call counts once."""

    calls: int
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    """Those of `prompt_tokens` that the server had in its cache."""
    cost: float | None


class RunReport(Record):
    label: str
    folder: str
    model: str
    settings: dict[str, Any]
    strategies: list[str]
    finished: bool
    paid: dict[str, Paid]
    tasks: list[TaskReport]
    overall: Overall | None
    """`None` with fewer than two graded tasks."""
    warnings: list[Caveat]


class Across(Record):
    """One strategy on one task, compared between two runs. The comparison names the runs by their labels."""

    task: str
    strategy: str
    comparison: Comparison


class JointTask(Record):
    """Tasks of several runs that share questions. Comparisons and advice name a strategy as `strategy · run`."""

    name: str
    tasks: dict[str, str]
    """The task's own name in each run, by the run's label."""
    comparisons: list[Comparison]
    advice: Advice


class Joint(Record):
    tasks: list[JointTask]
    overall: Overall | None


class Report(Record):
    format: Literal["think2-report"] = "think2-report"
    version: Literal[1] = 1
    runs: list[RunReport]
    across: list[Across]
    joint: Joint | None = None
    """Every strategy of every run against every other. `None` for one run."""
