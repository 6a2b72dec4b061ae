"""An answer, and the record of how it came about."""

import json
from typing import Any

from pydantic import Field, computed_field

from think2.answers.phases import split_phases
from think2.answers.statements import confidence_in_words, stated_confidence
from think2.reasoning.policy import Status
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.steps import ASKED_FOR, Call, Finding, Record, Revision, Route


class Usage(Record):
    """Sums over every call made."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """Those of `prompt_tokens` that the server had in its cache."""
    calls: int = 0
    seconds: float = 0
    cost: float | None = None
    """In the currency of the prices, where every model called has them."""
    estimated: bool = False
    """Whether a call's tokens had to be estimated."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Trace(Record):
    strategy: str
    kind: str
    routes: list[Route]
    calls: list[Call]
    findings: list[Finding]
    revisions: list[Revision]
    attempts: list[Attempt]
    answer_call: int | None
    """The index of the call that gave the answer. The properties below describe that call."""
    reply_call: int | None = None
    """The index of the call that wrote `Answer.text` for the caller. `None` where the text is our own working."""
    conclusion: str
    """Why it stopped, in a sentence."""

    @property
    def _reply(self) -> Call | None:
        return next((call for call in self.calls if call.index == self.answer_call), None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def route(self) -> str:
        return self.routes[-1].name if self.routes else self.strategy

    @computed_field  # type: ignore[prop-decorator]
    @property
    def route_reason(self) -> str:
        return self.routes[-1].reason if self.routes else ASKED_FOR

    @computed_field  # type: ignore[prop-decorator]
    @property
    def thinking(self) -> str:
        return self._reply.thinking if self._reply else ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def phases(self) -> dict[str, str]:
        return split_phases(self._reply.text) if self._reply else {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stated_confidence(self) -> float | None:
        """What the model claims, from 0 to 1. It is never evidence: see `Answer.confidence`."""
        return stated_confidence(self._reply.text) if self._reply else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stated_confidence_words(self) -> str | None:
        return confidence_in_words(self._reply.text) if self._reply else None


class Answer(Record):
    text: str
    """The reply to show."""
    value: str | None
    """The answer that the reply commits to."""
    unit: str | None = None
    """That of a number."""
    bare: str | None = None
    """A short answer alone, with any unit or direction that its meaning needs. `None` where only the reply will do."""
    parsed: Any = None
    """Under a schema, the JSON value or the Pydantic instance, if the reply fits."""
    tool_calls: list[dict[str, Any]] = Field(default_factory=list)
    """In OpenAI's shape, for the caller to run."""
    findings: list[Finding] = Field(default_factory=list)
    """Those that bear on this answer. The trace has those on every attempt."""
    status: Status
    confidence: float | None
    """The measured chance that `value` is right, or `None` where nothing was measured."""
    calibrated: bool
    model: str
    stop_reason: str
    usage: Usage
    trace: Trace

    @property
    def short_text(self) -> str:
        """The least that answers the question: the bare answer if it will do, or else the reply."""
        if self.tool_calls:
            return json.dumps(self.tool_calls, ensure_ascii=False)
        return self.bare or (self.value if self.trace.reply_call is None else None) or self.text.strip()

    def restated(self, status: Status, stop_reason: str, why: str) -> "Answer":
        """With a lower status, because what is delivered is not quite what was measured."""
        trace = self.trace.model_copy(update={"conclusion": f"{self.trace.conclusion} {why}"})
        verdict = {"status": status, "stop_reason": stop_reason, "confidence": None, "calibrated": False}
        return self.model_copy(update={**verdict, "trace": trace})

    def withheld(self, text: str) -> "Answer":
        """With this text in place of the answer, which only the trace still holds."""
        nothing = dict.fromkeys(("value", "unit", "bare", "parsed"))
        trace = self.trace.model_copy(update={"reply_call": None})
        return self.model_copy(update={**nothing, "text": text, "tool_calls": [], "findings": [], "trace": trace})

    def _repr_html_(self) -> str:
        from think2.reasoning.records.notebook import answer_html

        return answer_html(self)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return (
            f"Answer(value={self.value!r}, status={self.status!r}, confidence={self.confidence}, model={self.model!r})"
        )
