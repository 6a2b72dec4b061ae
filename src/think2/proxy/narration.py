"""The steps that were taken for an answer, as Markdown that follows the model's thinking."""

from think2.reasoning.records.events import Event, Finding, ProbeResult, Revision, Route
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer

_HEADING = "**Checks by think2**"


def without_steps(reasoning: str) -> str:
    """The model's own thinking, in reasoning that a client has sent back."""
    thinking, heading, _ = reasoning.partition(_HEADING)
    return thinking.rstrip() if heading else reasoning


class Narrator:
    def __init__(self, query: Query, *, has_text_rules: bool) -> None:
        self._query, self._is_private = query, has_text_rules
        self._has_begun = False

    def tell(self, event: Event) -> str:
        self._is_private |= isinstance(event, Finding) and event.private
        match event:
            case Route() if event.call:
                return self._line(f"**{event.name}:** {event.reason}")
            case ProbeResult() if event.stopped:
                return self._line(f"*{event.summary}*")
            case Finding() if self._may_quote or event.is_fault:
                said = event.message if self._may_quote else f"The {event.check} check failed."
                return self._line(f"{'✓' if event.passed else '✗'} {said}")
            case Revision() if event.by == "regulator":
                return self._line("↻ The answer was changed.")
        return ""

    def conclude(self, answer: Answer) -> str:
        if not self._has_begun and answer.status == "unchecked":
            return ""
        return self._line(f"**{answer.status.capitalize()}.** {answer.trace.conclusion * self._may_quote}".strip())

    @property
    def _may_quote(self) -> bool:
        """False if a finding could reveal a system prompt, a source, the tools or rule-breaking text to a user."""
        is_chat = all(message["role"] in ("user", "assistant") for message in self._query.messages)
        return is_chat and not (self._is_private or self._query.source_texts)

    def _line(self, text: str) -> str:
        heading, self._has_begun = "" if self._has_begun else f"\n\n{_HEADING}\n\n", True
        return f"{heading}{text}\n\n"
