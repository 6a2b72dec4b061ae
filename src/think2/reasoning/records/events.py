"""What a strategy reports as it works. The terminal, the proxy's stream and the stored trace all render these."""

from dataclasses import dataclass
from typing import Literal

from think2.reasoning.records.steps import ASKED_FOR, Call, Finding, ProbeResult, Record, Revision, Route
from think2.reasoning.records.trace import Answer

__all__ = [
    "ASKED_FOR",
    "Call",
    "CallStarted",
    "Event",
    "Finding",
    "ProbeResult",
    "Record",
    "Result",
    "Revision",
    "Route",
    "Text",
    "call_of",
]


@dataclass(frozen=True, slots=True)
class CallStarted:
    """A call begins. If repeated for the same call, the reply broke off and restarts: discard its text so far."""

    call: int
    purpose: str
    model: str
    flows: bool = False
    """True if its text is the reply unless a check fails, so that it may be passed on as it is written."""
    type: Literal["call_started"] = "call_started"


@dataclass(unsafe_hash=True, slots=True)  # not frozen, for speed, like `Delta`
class Text:
    """A piece of a call's output, as it is written."""

    call: int
    text: str
    phase: str | None = None
    """`thinking`, `planning`, `monitoring`, `evaluation`, or `None` outside them."""
    heading: bool = False
    """Whether this piece is the model's heading for that phase."""
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class Result:
    """The last event."""

    answer: Answer
    type: Literal["result"] = "result"


Event = Route | CallStarted | Text | ProbeResult | Call | Finding | Revision | Result


def call_of(event: Event) -> int | None:
    """The index of the call that the event belongs to, if any."""
    if isinstance(event, CallStarted | Text | ProbeResult):
        return event.call
    return event.index if isinstance(event, Call) else None
