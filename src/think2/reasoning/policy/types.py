"""The policy's parameters and decisions, as data."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from think2.reasoning.records.evidence import USUAL_SCORE, Status
from think2.reasoning.records.frozen import Frozen, Share, Weight

FLAWS = ("length", "logprob", "cut_off")
"""The features of one attempt, other than monitor scores. `tally.py` defines each."""

SIGNALS = (
    "base", "margin", "odds", "share", "votes", "alone", "length", "leader_length", "models", "methods", "strength",
    "passed", "failed", "supported", "cut_off", "logprob", "climb", "headroom",
)  # fmt: skip
"""The features of the leading answer, other than monitor scores. `tally.py` defines each."""

MONITOR = "monitor:"
"""The prefix that, followed by a monitor's name, is the key of that monitor's weight."""

USUAL_WEIGHTS = {"vote": 2 / 3, "worth": -1.0, "confidence": 1.0}
"""The default weight of a monitor's score in each of the three linear models, until calibration fits one."""

PROGRAM = "program"
"""The prompt of a rung whose attempts are programs."""

REPLY = "plain"
"""The prompt of a rung whose attempts answer the caller's own messages."""

Delivery = Literal["any", "reply", "draft"]
"""Which attempt may be given to the caller. `any`: a value was asked for, and may come from any attempt. `reply`: the
first reply, or another if the first has a confirmed fault. `draft`: only the first attempt, which is never repaired."""

# Version 1 profiles store two monitors' weights under other names and scales.
_VERSION_1_NAMES = {"slips": (f"{MONITOR}arithmetic", -1 / USUAL_SCORE), "claims": (f"{MONITOR}claim", 1 / 4)}

Positive = Annotated[float, Field(ge=1e-9, le=1e9)]
Curve = Annotated[tuple[tuple[Share, Positive], ...], Field(min_length=1, max_length=16)]


class Rung(Frozen):
    """One way to make an attempt. A ladder is a tuple of rungs, cheapest first."""

    name: str = Field(min_length=1)
    model: str
    prompt: str
    thinking: bool | None = None
    cost: float = Field(default=1, ge=0)
    """The price of a token, relative to the first rung's."""
    max_attempts: int = Field(default=64, ge=1)
    """How many independent attempts may be made here. Repairs do not count."""

    @property
    def is_program(self) -> bool:
        return self.prompt == PROGRAM

    @property
    def is_reply(self) -> bool:
        return self.prompt == REPLY


class RungStats(Frozen):
    """What a policy knows of one rung, and how it uses it."""

    vote: Positive = 1
    """The weight of an attempt's vote."""
    expense: Positive = 1
    """The cost of a typical attempt, where 1 is the geometric mean over the rungs."""
    opening: int = Field(default=1, ge=1)
    """How many attempts are made here before the next rung is tried."""
    resample: bool = True
    """Whether further samples are taken here once every rung was tried. If not, it is the last resort."""
    median_tokens: Positive | None = None
    median_logprob: float | None = None
    logprob_spread: Positive = 1


class Weights(Frozen):
    """Three linear models. A missing signal has weight 0, and a missing monitor gets `USUAL_WEIGHTS`."""

    vote: dict[str, Weight]
    """Predicts the log weight of an attempt's vote."""
    worth: dict[str, Weight]
    """Predicts the log of the accuracy that one more attempt would add."""
    confidence: dict[str, Weight]
    """Predicts the log-odds that the leading answer is right."""

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for weights, known in ((self.vote, FLAWS), (self.worth, SIGNALS), (self.confidence, SIGNALS)):
            for name in weights:
                if name not in (*known, *_VERSION_1_NAMES) and not name.startswith(MONITOR):
                    raise ValueError(f"{name!r:.40} is not a known signal")
        return self

    def migrated(self) -> "Weights":
        def renamed(weights: dict[str, float]) -> dict[str, float]:
            named = ((*_VERSION_1_NAMES.get(name, (name, 1)), weight) for name, weight in weights.items())
            return {name: scale * weight for name, scale, weight in named}

        return Weights(vote=renamed(self.vote), worth=renamed(self.worth), confidence=renamed(self.confidence))


class Policy(Frozen):
    """Everything that `decide` needs, as plain data."""

    ladder: tuple[Rung, ...] = Field(min_length=1)
    habits: dict[str, RungStats]
    """Statistics by rung name. Stored profiles use the field name `habits`."""
    weights: Weights
    prices: Curve
    """By effort, the accuracy that a typical attempt must be expected to add."""
    limits: Curve
    """By effort, the most attempts to make, repairs included."""
    repair: bool = True
    """Whether a faulty attempt gets one repair."""
    fitted: bool = False
    """False for the built-in rule, whose confidence is uncalibrated."""
    from_feedback: bool = False
    """True for the built-in rule with its confidence fitted to feedback. It makes the same attempts."""
    fitted_evidence: tuple[str, ...] = ()
    """With `from_feedback`, each `evidence_kind` that the fit holds for. Other answers keep the built-in confidence."""
    abstain_below: Share | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sorted(rung.name for rung in self.ladder) != sorted(self.habits):
            raise ValueError("every rung needs a name of its own, and habits under that name")
        if any(left[0] >= right[0] for curve in (self.prices, self.limits) for left, right in pairwise(curve)):
            raise ValueError("prices and limits must be listed by rising effort")
        return self

    def without_programs(self) -> "Policy":
        """This policy without its program rungs, for a question that no program can answer."""
        ladder = tuple(rung for rung in self.ladder if not rung.is_program)
        return self.model_copy(update={"ladder": ladder, "habits": {r.name: self.habits[r.name] for r in ladder}})


@dataclass(frozen=True, slots=True)
class Try:
    """Make another attempt."""

    rung: str
    repairs: int | None
    """The index of the attempt to repair, or `None` for an independent attempt."""
    reason: str
    outvoted_by: int | None = None
    """The index of the evidence-only attempt whose working is shown to the repair."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Make no more attempts."""

    best: int | None
    """The index of the attempt to show; `None` only if there is none."""
    confidence: float | None
    abstain: bool
    status: Status
    stop_reason: str
    reason: str
    inherited: tuple[str, ...] = ()
    """The monitors that failed this answer in another attempt and have not cleared it since."""
    agreement: tuple[int, int] = (0, 0)
    """How many independent attempts gave this answer, out of how many."""
    is_fitted: bool = False
    """Whether the confidence comes from fitted weights."""
