"""What a strategy is asked. It never holds the gold answer."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from think2.answers.grounding.recognising import holds_facts, split_document
from think2.answers.grounding.report import check_size
from think2.answers.structured import Schema, ToolChoice
from think2.models.base import Message, message_text

Form = Literal["short", "explanation", "open"]
"""`short`: the answer is a value of the query's kind. Otherwise it is the whole reply. Stored runs tell two forms of
that apart, by which the paper's prompts word their last line."""

_INSTRUCTION_ROLES = ("system", "developer")


class Check(Protocol):
    """A caller's test of one attempt.

    Return `None` or `True` to pass it. To fail it, return a sentence that names the fault, or `False`.
    Under `auto` a pass ends the search only if the function has the attribute `proof = True`.
    """

    def __call__(self, value: str, text: str, /) -> str | bool | Awaitable[str | bool | None] | None: ...


@dataclass(frozen=True, kw_only=True, slots=True)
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
    """Documents that already stand in a message, such as a data file's `context`."""
    schema: Schema | None = None
    tools: tuple[Mapping[str, Any], ...] = ()
    """In OpenAI's form."""
    tool_choice: ToolChoice = field(default_factory=ToolChoice)
    kind_named: bool = False
    """Whether the caller named the kind, and so wants a bare answer to be just the value."""
    kind_inferred: bool = False
    """Whether the kind was taken from the first reply."""
    describes_schema: bool = True
    """Whether the prompt describes the schema. A request to the proxy has all the words that its author wanted."""
    excerpt: str = ""
    """What prompts show in place of `sources` that are too long for the model."""
    _split_messages: list[tuple[str, str, str]] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_size(self.sources)

    @property
    def question(self) -> str:
        return message_text(self.messages[last_turn(self.messages)])

    @property
    def is_question(self) -> bool:
        """Whether the last turn is the user's, and not a tool's result."""
        return bool(self.messages[last_turn(self.messages)]["role"] == "user")

    @property
    def asks_for_value(self) -> bool:
        """True for a benchmark, a named kind, or a gold answer that is not text. Only then do our prompts apply."""
        if self.form != "short" or self.kind_inferred or self.schema or self.tools:
            return False
        return self.kind != "text" or self.kind_named or self.prompt_set != "general"

    @property
    def source_texts(self) -> tuple[str, ...]:
        """All that an answer may be held to: the sources given, and those in the conversation."""
        return (*self.sources, *self.inline_sources, *(document for _, document, _ in self._parts if document))

    @property
    def request_text(self) -> str:
        """The rest of what the caller wrote. A reply may repeat its values."""
        return "\n".join(rest for _, _, rest in self._parts if rest)

    @property
    def has_only_pasted_sources(self) -> bool:
        roles = {role for role, document, _ in self._parts if document}
        return roles == {"user"} and not (self.sources or self.inline_sources)

    @property
    def _parts(self) -> list[tuple[str, str, str]]:
        """Each message that the model did not write, as its role, the document in it, and the rest."""
        if not self._split_messages:
            asked = next((message_text(m) for m in reversed(self.messages) if m["role"] == "user"), "")
            written = (m for m in self.messages if m["role"] != "assistant")
            self._split_messages[:] = [(m["role"], *self._split(m, asked)) for m in written]
        return self._split_messages

    def _split(self, message: Message, asked: str) -> tuple[str, str]:
        text = message_text(message)
        if message["role"] in _INSTRUCTION_ROLES:
            return (text, "") if holds_facts(text, asked) else ("", text)
        if message["role"] != "user":
            return text.strip(), ""
        for source in self.inline_sources:
            text = text.replace(source, "")
        if self.prompt_set != "general" or not (self.kind in ("text", "number") or self.kind_inferred):
            return "", text
        return split_document(text, may_be_problem=self.kind == "number")

    @property
    def has_media(self) -> bool:
        """Whether the model was also shown images, sound or files, which no monitor can read."""
        listed = (
            m["content"] for m in self.messages if m["role"] != "assistant" and isinstance(m.get("content"), list)
        )
        return any(part.get("type") != "text" for parts in listed for part in parts)

    def inferred(self, kind: str, options: tuple[str, ...] = ()) -> "Query":
        return replace(self, kind=kind, form="short", kind_inferred=True, options=options)


def last_turn(messages: Sequence[Message]) -> int:
    """The index of the message to be answered. Some clients send instructions after it."""
    places = reversed(range(len(messages)))
    return next((place for place in places if messages[place]["role"] not in _INSTRUCTION_ROLES), len(messages) - 1)
