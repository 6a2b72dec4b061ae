"""An answer, and the record of how it came about."""

import json
from typing import Any

from pydantic import Field, computed_field

from think2.answers.phases import split_phases
from think2.answers.statements import confidence_in_words, stated_confidence
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.evidence import Status
from think2.reasoning.records.steps import ASKED_FOR, Call, Finding, Record, Revision, Route

CHECK = "check"
"""The strategy that judges an answer that was made elsewhere."""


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
    """The index of the call that wrote `Answer.text` under the caller's own messages. `None` under our prompts."""
    conclusion: str
    """Why it stopped, in a sentence."""

    @property
    def answering_call(self) -> Call | None:
        """The call at `answer_call`."""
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
        return self.answering_call.thinking if self.answering_call else ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def phases(self) -> dict[str, str]:
        return split_phases(self.answering_call.text) if self.answering_call else {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stated_confidence(self) -> float | None:
        """What the model claims, from 0 to 1. It is never evidence: see `Answer.confidence`."""
        return stated_confidence(self.answering_call.text) if self.answering_call else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stated_confidence_words(self) -> str | None:
        return confidence_in_words(self.answering_call.text) if self.answering_call else None


class Answer(Record):
    text: str
    """The model's whole reply."""
    value: str | None
    """The reply's final answer."""
    unit: str | None = None
    """The unit of a numeric answer."""
    bare: str | None = None
    """The answer alone, with its unit, where a value was asked for or the question is a calculation."""
    parsed: Any = None
    """Under a schema, the JSON value or the Pydantic instance, if the reply fits."""
    tool_calls: list[dict[str, Any]] = Field(default_factory=list)
    """In OpenAI's shape, for the caller to run."""
    findings: list[Finding] = Field(default_factory=list)
    """The findings on this answer. The trace has the findings on every attempt."""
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
        """The shortest form of the answer: the tool calls as JSON, the bare answer, or else the reply."""
        if self.tool_calls:
            return json.dumps(self.tool_calls, ensure_ascii=False)
        return self.bare or self.text.strip()

    @property
    def brief_conclusion(self) -> str:
        """The conclusion without the faults that it quotes, for a page that lists the findings under it."""
        conclusion = self.trace.conclusion
        for finding in self.findings:
            if finding.is_fault:
                conclusion = conclusion.replace(finding.message, "")
        return conclusion.strip()

    def withheld(self, text: str) -> "Answer":
        """A copy with `text` in place of the answer. The original remains only in the trace."""
        nothing = dict.fromkeys(("value", "unit", "bare", "parsed"))
        trace = self.trace.model_copy(update={"reply_call": None})
        return self.model_copy(update={**nothing, "text": text, "tool_calls": [], "findings": [], "trace": trace})

    def _repr_html_(self) -> str:
        from think2.reasoning.records.notebook import answer_html

        usage = self.usage
        facts = [self.model, f"{usage.calls} call{'s' * (usage.calls != 1)}", f"{usage.total_tokens:,} tokens"]
        if usage.cost is not None:
            facts.append(f"cost {usage.cost:.6f}")
        if self.confidence is not None:
            kind = "calibrated" if self.calibrated else "uncalibrated"
            facts.insert(0, f"confidence {min(self.confidence, 0.99):.0%} ({kind})")
        is_json = self.parsed is not None
        return answer_html(
            self.text, self.tool_calls, self.findings, self.status, self.brief_conclusion, facts, is_json
        )

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return (
            f"Answer(value={self.value!r}, status={self.status!r}, confidence={self.confidence}, model={self.model!r})"
        )
