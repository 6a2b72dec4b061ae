"""What a strategy is asked. It never holds the gold answer."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol

from think2.answers.structured import Schema, ToolChoice
from think2.checks.sources import holds_document, holds_policy
from think2.models.base import Message, message_text
from think2.text.documents import check_size

Form = Literal["short", "explanation", "open"]
"""`short`: the answer is a value of the query's kind. Otherwise it is the whole reply. `explanation` and `open` differ
only in the last line of the paper's prompts, and stored runs contain both."""

_INSTRUCTION_ROLES = ("system", "developer")


class Check(Protocol):
    """A caller's test of one attempt.

    Return `None` or `True` to pass it. To fail it, return a sentence that names the fault, or `False`.
    Under `auto` a pass ends the search only if the function has the attribute `proof = True`.
    """

    def __call__(self, value: str, text: str, /) -> str | bool | Awaitable[str | bool | None] | None: ...


@dataclass(frozen=True, kw_only=True)
class Query:
    messages: tuple[Message, ...]
    """The caller's own messages. The question is among them, without options or tests appended."""
    kind: str
    form: Form = "short"
    options: tuple[str, ...] = ()
    """The choices' texts, lettered from A."""
    tests: str | None = None
    """Python source that the model may see and a strategy may run."""
    checks: tuple[Check, ...] = ()
    prompt_set: str = "general"
    """Which prompts to use: `general`, or one of the paper's six tasks."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Further placeholders of that prompt set: `code` and `input`, or `previous_answer`."""
    sources: tuple[str, ...] = ()
    """Documents that were given beside the messages. Every prompt shows them."""
    inline_sources: tuple[str, ...] = ()
    """Documents that are already in a message, such as a data file's `context` or the text of a file part."""
    schema: Schema | None = None
    tools: tuple[Mapping[str, Any], ...] = ()
    """In OpenAI's form."""
    tool_choice: ToolChoice = field(default_factory=ToolChoice)
    kind_named: bool = False
    """Whether the caller named the kind, and so wants a bare answer to be just the value."""
    kind_inferred: bool = False
    """Whether the kind was taken from the first reply."""
    describes_schema: bool = True
    """Whether to describe the schema in the prompt. The proxy does so only for a model that cannot take a schema."""
    excerpt: str = ""
    """What prompts show in place of `sources` that are too long for the model."""

    def __post_init__(self) -> None:
        check_size(self.sources)

    @cached_property
    def question(self) -> str:
        return message_text(self.messages[last_turn(self.messages)])

    @property
    def user_message(self) -> str:
        """What the user last said. It differs from `question` after a tool's result."""
        return message_text(self.messages[last_user_turn(self.messages)])

    @cached_property
    def is_question(self) -> bool:
        """Whether the last turn is the user's, and not a tool's result."""
        return bool(self.messages[last_turn(self.messages)]["role"] == "user")

    @property
    def asks_for_value(self) -> bool:
        """True for a benchmark, a named kind, or a gold answer that is not text. Only then do our prompts apply."""
        if self.form != "short" or self.kind_inferred or self.schema or self.tools:
            return False
        return self.kind != "text" or self.kind_named or self.prompt_set != "general"

    @cached_property
    def source_texts(self) -> tuple[str, ...]:
        """Every text that an answer is checked against: the given sources and those in the conversation."""
        return (*self.sources, *self.inline_sources, *(message_text(m) for m in self.messages if self._is_source(m)))

    @property
    def request_text(self) -> str:
        """The caller's messages that are not sources. A reply may repeat values from them."""
        rest = (m for m in self.messages if m["role"] != "assistant" and not self._is_source(m))
        return "\n".join(map(message_text, rest))

    @property
    def source_author(self) -> str:
        """If all sources are messages of one role, that role (`developer` counts as `system`). Otherwise empty."""
        roles = {m["role"] for m in self.messages if self._is_source(m)}
        roles = {"system" if role in _INSTRUCTION_ROLES else role for role in roles}
        return roles.pop() if len(roles) == 1 and not (self.sources or self.inline_sources) else ""

    def _is_source(self, message: Message) -> bool:
        text = message_text(message)
        if message["role"] in _INSTRUCTION_ROLES:
            return holds_policy(text)
        if message["role"] != "user":
            return message["role"] == "tool" and bool(text.strip())
        is_exercise = self.prompt_set != "general" or (self.asks_for_value and self.kind not in ("text", "number"))
        if is_exercise or any(source in text for source in self.inline_sources):
            return False
        return holds_document(text, may_be_problem=self.kind in ("number", "math", "choice"))

    @property
    def has_media(self) -> bool:
        """Whether the model was also shown images, sound or files, which no monitor can read."""
        listed = (
            m["content"] for m in self.messages if m["role"] != "assistant" and isinstance(m.get("content"), list)
        )
        return any(part.get("type") != "text" for parts in listed for part in parts)

    def inferred(self, kind: str, options: tuple[str, ...] = ()) -> "Query":
        return replace(self, kind=kind, form="short", kind_inferred=True, options=options)


def last_user_turn(messages: Sequence[Message]) -> int:
    asked = (place for place, message in enumerate(messages) if message["role"] == "user")
    return max(asked, default=last_turn(messages))


def last_turn(messages: Sequence[Message]) -> int:
    """The index of the message to be answered. Some clients send instructions after it."""
    places = reversed(range(len(messages)))
    return next((place for place in places if messages[place]["role"] not in _INSTRUCTION_ROLES), len(messages) - 1)
