"""The records that a trace is made of."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from think2.models.base import estimate_prompt_tokens
from think2.settings import Prices

JUDGING = "judge against the sources"
RULING = "check the rules"
SIDE_PURPOSES = (
    "route",
    "compare",
    "read the answer",
    "read the intent",
    "sort the tools",
    "list claims",
    "check a claim",
    JUDGING,
    RULING,
)
"""Purposes of side calls, whose output is summarized by the route or finding that follows."""
ASKED_FOR = "This strategy was asked for."
"""The route's reason when the caller chose the strategy."""
_STORED_HINTS = ("agreement", "cut_off", "loop", "no_answer")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Route(Record):
    """A decision on what to try next."""

    type: Literal["route"] = "route"
    name: str
    reason: str
    call: int = 0
    """The index of the call that comes next."""
    readable: bool = True
    """False when the router's reply named no route."""


class RepairAdvice(Record):
    """How to repair a fault when its message alone is not enough."""

    prompt: tuple[str, str] | None = None
    """The table and key of the prompt that asks for the repair."""
    shown: str | None = None
    """What the repair sees in place of the faulty text. A small model copies false working that it is shown."""
    tool_calls: list[dict[str, Any]] = Field(default_factory=list)
    """The valid tool calls to keep. If any are given they are the repair, and no model is called."""
    is_final: bool = False
    """True if the reply must not be repaired or sampled again."""


class Finding(Record):
    """What one check found in a reply."""

    type: Literal["finding"] = "finding"
    check: str = ""
    """A monitor may leave this and `call` to be filled in."""
    passed: bool
    message: str
    call: int = 0
    strength: Literal["proof", "evidence", "suspicion", "hint"] | None = None
    """A `proof` settles the matter. `evidence` supports the answer, or confirms a fault. A `suspicion` puts the answer
    in doubt, but never changes it. A `hint` moves only the confidence. Unless a monitor says otherwise, its pass is a
    hint and its failure is evidence."""
    ran: bool = True
    """False where the check applied but could not be run. The answer is then never `checked`."""
    judged: bool = False
    """True if it comes from a judge that passed its control claims. It then overrides the word-matching screens."""
    withholds: bool = False
    """True if output that fails this check is never delivered. A tool call that fails a proof is withheld too."""
    score: float | None = Field(default=None, allow_inf_nan=False)
    """What it adds to the log-odds that the answer is right, where the monitor can tell."""
    span: tuple[int, int] | None = None
    """The start and end of the words in the reply's text that it is about."""
    path: str | None = None
    """The place in the JSON, or in a tool call's arguments."""
    quote: str | None = None
    """A quotation from a source."""
    headline: str | None = None
    """The message in short, for a page that shows the span and the quote beside it."""
    calculation: SkipJsonSchema[str | None] = Field(default=None, exclude=True, repr=False)
    """The verified calculation behind a derived figure. It is not stored, since `message` has it too."""
    clears: SkipJsonSchema[bool] = Field(default=False, exclude=True, repr=False)
    """True if the value at `path` may be delivered, even if it is not confirmed."""
    private: SkipJsonSchema[bool] = Field(default=False, exclude=True, repr=False)
    """True if `message` reveals the operator's rules or tools. End users get `public_message`."""
    advice: SkipJsonSchema[RepairAdvice | None] = Field(default=None, exclude=True, repr=False)

    @classmethod
    def skipped(cls, why: str) -> "Finding":
        return cls(passed=False, message=why, strength="hint", ran=False, score=0)

    @classmethod
    def unconfirmed(cls, why: str, path: str) -> "Finding":
        """A finding that lets the value through, even under `block`, but keeps the answer from being `checked`."""
        return cls.skipped(why).model_copy(update={"path": path, "clears": True})

    @property
    def is_skipped(self) -> bool:
        """True for a check that could not run, unless it lets the value through."""
        return not (self.ran or self.clears)

    @property
    def public_message(self) -> str:
        return (self.headline or "") if self.private else self.message

    @property
    def is_fault(self) -> bool:
        """True for a confirmed fault, and for a suspicion."""
        return not self.passed and self.strength != "hint"

    @property
    def is_confirmed_fault(self) -> bool:
        return self.is_fault and self.strength != "suspicion"

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, data: Any) -> Any:
        """Older runs store these findings without a strength. Make them hints, so that they do not count as faults."""
        is_old = isinstance(data, dict) and "type" in data and not data.get("strength")
        return data | {"strength": "hint"} if is_old and data.get("check") in _STORED_HINTS else data


class Revision(Record):
    """A change of mind. The answers are `None` when the model corrected a step, not a stated answer."""

    type: Literal["revision"] = "revision"
    by: Literal["model", "regulator"]
    before: str | None
    after: str | None
    reason: str
    call: int
    admitted: bool = False
    """Whether `reason` is the model's own admission of a mistake."""


class ProbeResult(Record):
    """What the model answered when its thinking was paused. The call's token counts include these."""

    type: Literal["probe"] = "probe"
    call: int
    after: int
    """The tokens of thinking until then."""
    answer: str | None
    settled: float
    """The chance that this answer is right, if thinking to the end would be."""
    stopped: bool
    logprob: float
    closing_logprob: float
    goes_on: bool
    is_late: bool = False
    """`logprob`, `closing_logprob`, `goes_on` and `is_late` are described in `Trial`."""
    prompt_tokens: int
    """The prompt tokens of the probe and of the request that it interrupted."""
    completion_tokens: int
    cached_tokens: int | None = None

    @property
    def summary(self) -> str:
        said = "no answer yet" if self.answer is None else f"{self.answer}, {min(self.settled, 0.99):.0%} settled"
        stop = " The token limit is near, so thinking stops here." if self.is_late else " Thinking stops here."
        return f"After {self.after:,} tokens: {said}.{stop * self.stopped}"


class Call(Record):
    """One finished call to a model."""

    type: Literal["call"] = "call"
    index: int
    purpose: str
    model: str
    messages: list[dict[str, Any]]
    settings: dict[str, Any]
    text: str
    thinking: str
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    """Those of `prompt_tokens` that the server had in its cache."""
    estimated: bool
    seconds: float
    cost: float | None = None
    logprob: float | None = None
    value: str | None = None
    """The reply's final answer, for calls that were meant to give one."""
    tool_calls: list[dict[str, Any]] = Field(default_factory=list)
    probes: list[ProbeResult] = Field(default_factory=list)
    is_reply: bool = False
    """True if it was written for the caller, and False for working under one of think2's prompts."""
    refusal: str = ""
    """The model's refusal message, if the server sent it separately from the reply."""
    sent: dict[str, Any] = Field(default_factory=dict)
    """The settings in the server's own terms, as it accepted them."""
    provider_state: dict[str, Any] = Field(default_factory=dict, exclude=True, repr=False)
    """Fields of the reply that the server may want back on the next turn. They are not stored."""
    token_logprobs: list[dict[str, Any]] = Field(default_factory=list, exclude=True, repr=False)
    """The server's own entries, for a caller of the proxy who asked for them. They are not stored."""
    stop_sequence: str | None = Field(default=None, exclude=True, repr=False)
    """The stop string that ended the reply, for a caller of the proxy. It is not stored."""

    @classmethod
    def given(cls, index: int, text: str, thinking: str, tool_calls: list[dict[str, Any]]) -> "Call":
        """A reply that was made elsewhere, at no cost."""
        made = {
            "purpose": "given",
            "model": "",
            "messages": [],
            "settings": {},
            "finish_reason": "stop",
            "is_reply": True,
        }
        cost = {"prompt_tokens": 0, "completion_tokens": 0, "estimated": False, "seconds": 0}
        return cls.model_validate(
            {"index": index, "text": text, "thinking": thinking, "tool_calls": tool_calls} | made | cost
        )

    @property
    def cut_off(self) -> bool:
        return self.finish_reason not in ("stop", "tool_calls")

    @property
    def stopped_early(self) -> bool:
        """Whether its thinking was ended because the answer was settled."""
        return bool(self.probes) and self.probes[-1].stopped

    @property
    def free_tokens(self) -> int:
        """Prompt tokens resent by probes, if the model has no prices. The server caches them, so they count as free."""
        if not self.probes or self.cost is not None:
            return 0
        return max(0, self.prompt_tokens - estimate_prompt_tokens(self.messages))

    def priced(self, prices: Prices) -> float:
        return prices.cost(self.prompt_tokens, self.completion_tokens, self.cached_tokens)
