"""The `Model` protocol, and what goes into and comes out of a call."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

Message = Mapping[str, Any]
"""A chat message in OpenAI's shape: a `role`, and a `content` that is a string or a list of parts."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    """One call. A field left as `None` takes the model's default."""

    messages: Sequence[Message]
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    thinking: bool | None = None
    logprobs: bool = False
    prefill: bool = False
    """If true, the last message is the start of the assistant's reply, and only the continuation is returned. Any
    thinking in it follows `<think>` exactly as it was received."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Further fields in OpenAI's shape, such as `tools`. Only a model whose `takes_extra` is true is given any."""
    optional: Mapping[str, Any] = field(default_factory=dict)
    """The caller's fields, such as `reasoning_effort`. Sent unchanged, and dropped if the server refuses them."""
    required: frozenset[str] = frozenset()
    """Fields that are never dropped, like those of `extra`: if the server refuses one, the call fails."""
    streamed: bool = True
    """False when nothing consumes the stream, so the reply may come in one piece."""
    longest_pause: float | None = None
    """The call is not retried if the server asks for a longer wait than this, in seconds."""


@dataclass(unsafe_hash=True, slots=True)  # one is made for every token, and a frozen class is slower to make
class Delta:
    """A piece of output. Thinking may be flagged here, or left inline between `<think>` tags."""

    text: str
    thinking: bool = False
    logprobs: Sequence[float] = ()


@dataclass(frozen=True, slots=True)
class Restart:
    """Discard the output so far: the call was interrupted and starts again."""

    reason: str
    completion_tokens: int = 0
    """What the broken reply is known to have used, which may be more than its `Delta`s show."""


@dataclass(frozen=True, slots=True)
class Sent:
    """What a server accepted, where that may differ from the request. It comes before the output."""

    fields: Mapping[str, Any]
    """The settings in the server's own terms."""
    omitted: tuple[str, ...] = ()
    """The request's settings that could not be sent."""


@dataclass(frozen=True, slots=True)
class Probed:
    """A side request made during the call. `Finish` leaves out its tokens, except in `cached_tokens`."""

    prompt_tokens: int
    completion_tokens: int
    result: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Finish:
    """The end of a call. Token counts left as `None` are estimated from the text."""

    reason: str = "stop"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    tool_calls: Sequence[dict[str, Any]] = ()
    """Complete calls, in OpenAI's shape."""
    token_logprobs: Sequence[dict[str, Any]] = ()
    """The server's own entries, where `Request.extra` asked for them."""
    cached_tokens: int | None = None
    """Prompt tokens that the server reports as cached, including those of probes."""
    estimated: bool = False
    """Whether the counts are partly estimated."""
    refusal: str = ""
    """The model's refusal message, if the server sends it separately from the reply."""
    provider_state: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the assistant's message that the server may want back, untouched, on the next turn."""
    stop_sequence: str | None = None
    """The stop string that ended the reply, where that is known."""


Chunk = Delta | Restart | Sent | Probed | Finish


@runtime_checkable
class Model(Protocol):
    """Anything that can continue a chat.

    A model may also define `async def load()`, awaited before its name is read, and `async def aclose()`. One that
    honours `Request.extra` says so with `takes_extra = True`. One with other routes, such as embeddings, offers them
    through a `forward` like `ServerModel`'s.
    """

    @property
    def name(self) -> str: ...

    def stream(self, request: Request) -> AsyncIterator[Chunk]:
        """Yield `Delta`s and then one `Finish`. Stop generating when the iterator is closed."""


def message_text(message: Message) -> str:
    """The text of a message, without its images or other parts."""
    content = message.get("content")
    if isinstance(content, list | tuple):
        return "\n".join(str(part.get("text", "")) for part in content if part.get("type") == "text")
    return content or ""


def estimate_tokens(text: str) -> int:
    """A rough count without a tokenizer: English averages about four bytes per token."""
    return (len(text.encode("utf-8", "replace")) + 3) // 4


def estimate_prompt_tokens(messages: Sequence[Message]) -> int:
    template_tokens_per_message = 6
    return sum(estimate_tokens(message_text(message)) + template_tokens_per_message for message in messages)
