"""The reply to a caller, independent of the API that it used."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic_core import PydanticSerializationError, to_json

from think2.proxy.errors import ApiError
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.enforcing import without_drafts

Channel = Literal["reasoning", "content"]

# ASCII, because some clients also break an event stream's lines at U+2028 and U+0085.
encode = json.JSONEncoder(separators=(",", ":"), default=lambda model: model.model_dump(mode="json")).encode


def encode_whole(value: object) -> bytes:
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:  # half a surrogate pair, which only an escape can carry
        return encode(value).encode()


@dataclass(frozen=True, kw_only=True, slots=True)
class Reply:
    """The final part of a reply. Its reasoning and content were passed on earlier, in pieces."""

    answer: Answer
    finish_reason: str = "stop"
    stop_sequence: str | None = None
    refusal: str | None = None
    tool_calls: Sequence[dict[str, Any]] = ()
    provider_state: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the message that the upstream may want back."""
    logprobs: Sequence[dict[str, Any]] = ()
    reasoning_tokens: int = 0
    hides_drafts: bool = False

    def report(self, *, streamed: bool) -> Answer:
        """The `think2` object. Each call's messages would repeat the whole request, so they are left empty.

        In a stream their texts are left empty too, since they were already sent and clients limit line length.
        """
        if self.hides_drafts:
            return without_drafts(self.answer)
        blanks: dict[str, Any] = {"messages": [], "text": "", "thinking": ""} if streamed else {"messages": []}
        calls = [call.model_copy(update=blanks) for call in self.answer.trace.calls]
        trace = self.answer.trace.model_copy(update={"calls": calls})
        return self.answer.model_copy(update={"trace": trace})


class Writer(Protocol):
    """Formats a reply for one API: either `whole`, or `start`, any number of `piece`s, and `end` or `fail`."""

    id: str
    """The id of the reply, as the caller receives it."""

    def whole(self, reasoning: str, content: str, reply: Reply) -> dict[str, Any]: ...

    def start(self) -> str: ...

    def piece(self, channel: Channel, text: str) -> str: ...

    def end(self, reply: Reply) -> str: ...

    def fail(self, failure: ApiError) -> str: ...
