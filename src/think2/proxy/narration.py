"""The proxy's rendering of the events: Markdown that a client shows as reasoning."""

import re
from collections.abc import Callable, Iterable

from think2.reasoning.records.events import (
    Call,
    CallStarted,
    Event,
    Finding,
    ProbeResult,
    Revision,
    Route,
    Text,
    call_of,
)
from think2.reasoning.records.steps import SIDE_PURPOSES, WRITING
from think2.reasoning.records.trace import Answer

_UNQUOTED = (*SIDE_PURPOSES, WRITING)
_OPENING = re.compile(r"\*\*[^*\n]{1,80}:\*\* ")
_VERDICT = re.compile(rf"^\*\*(?:(?:Checked|Unchecked|Doubtful|Abstained)\.\*\* |{WRITING}\*\*$)", re.MULTILINE)


def is_narration(text: object) -> bool:
    """Whether this reasoning is the proxy's account of an answer, and not a model's own thinking."""
    return isinstance(text, str) and bool(_OPENING.match(text) and _VERDICT.search(text))


class Narrator:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._current: CallStarted | None = None
        self._waiting: dict[int, list[Event]] = {}
        self._was_thinking = False
        self._announced = False
        self._gap = ""

    def tell(self, event: Event) -> None:
        """Calls may run side by side; they are told one after another."""
        call = call_of(event)
        if call is not None and self._current is not None and call != self._current.call:
            self._waiting.setdefault(call, []).append(event)
            return
        self._tell(event)
        while self._current is None and self._waiting:
            self._tell_next_call()

    def retell(self, events: Iterable[Event]) -> None:
        """For events that were recorded with nobody listening, which hold each call only as a whole."""
        for event in events:
            if isinstance(event, Call):
                self._tell(CallStarted(event.index, event.purpose, event.model))
                self._tell(Text(event.index, event.text))
            self._tell(event)

    def conclude(self, answer: Answer) -> None:
        while self._waiting:  # behind a call that failed
            self._tell_next_call()
        self._line(f"**{answer.status.capitalize()}.** {answer.trace.conclusion}")

    def _tell_next_call(self) -> None:
        self._current = None
        for event in self._waiting.pop(next(iter(self._waiting))):
            self._tell(event)

    def _tell(self, event: Event) -> None:
        match event:
            case Text() if self._current and self._current.purpose not in _UNQUOTED:
                is_thinking = event.phase == "thinking"
                if self._was_thinking and not is_thinking:
                    self._say("\n\n")
                self._was_thinking, self._gap = is_thinking, "\n\n"
                self._say(event.text)
            case Route():
                self._line(f"**{event.name}:** {event.reason}")
                self._announced = True
            case CallStarted():
                if self._current is not None:
                    self._line("*The reply broke off; asking again.*")
                elif not self._announced or event.purpose in _UNQUOTED:
                    self._line(f"**{event.purpose}**")
                self._current, self._was_thinking, self._announced = event, False, False
            case ProbeResult() if event.stopped:
                self._line(f"*{event.summary}*")
            case Call():
                self._current = None
            case Finding():
                self._line(f"{'✓' if event.passed else '✗'} {event.message}")
            case Revision() if event.after is not None:
                self._line(f"↻ The {event.by} changed the answer. {event.reason}")

    def _line(self, text: str) -> None:
        self._say(f"{self._gap}{text}\n\n")
        self._gap = ""
