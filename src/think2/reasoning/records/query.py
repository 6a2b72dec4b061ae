"""What a strategy is asked. It never holds the gold answer."""

import re
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from think2.answers.grounding.recognising import holds_facts, split_document
from think2.answers.grounding.report import check_size
from think2.answers.structured import Schema, ToolChoice
from think2.models.base import Message, message_text

Form = Literal["short", "explanation", "open"]
"""How much of a reply is the answer: a value, a prose account of facts, or a piece with nothing to check."""

_IDLE_SYSTEM_PROMPT = re.compile(r"\s*(?:you are a helpful (?:ai )?assistant\.?\s*)?", re.IGNORECASE)
_FIGURE = re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|half|twice|dozen)\b", re.I)


class Check(Protocol):
    """A caller's test of one attempt.

    Return `None` or `True` to pass it. To fail it, return a sentence that names the fault, or `False`.
    Under `auto` a pass ends the search only if the function has the attribute `proof = True`.
    """

    def __call__(self, value: str, text: str, /) -> str | bool | Awaitable[str | bool | None] | None: ...


@dataclass(frozen=True, kw_only=True, slots=True)
class Query:
    messages: tuple[Message, ...]
    """The caller's own messages. The last is the question, without options or tests appended."""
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
    verbatim: bool = False
    """Whether the reply must be one call's whole text, as when its token probabilities are wanted."""
    excerpt: str = ""
    """What prompts show in place of `sources` that are too long for the model."""
    _split_messages: list[tuple[str, str, str]] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_size(self.sources)

    @property
    def question(self) -> str:
        return message_text(self.messages[-1])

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
        if message["role"] in ("system", "developer"):
            return (text, "") if holds_facts(text, asked) else ("", text)
        if message["role"] != "user":
            return text.strip(), ""
        for source in self.inline_sources:
            text = text.replace(source, "")
        if self.prompt_set != "general" or self.kind not in ("text", "number"):
            return "", text
        return split_document(text, may_be_problem=self.kind == "number")

    @property
    def has_context(self) -> bool:
        """Whether there is more to it than the question."""
        earlier = self.messages[:-1]
        return bool(self.sources) or any(
            m["role"] != "system" or not _IDLE_SYSTEM_PROMPT.fullmatch(message_text(m)) for m in earlier
        )

    @property
    def has_media(self) -> bool:
        """Whether the model was also shown images, sound or files, which no monitor can read."""
        listed = (
            m["content"] for m in self.messages if m["role"] != "assistant" and isinstance(m.get("content"), list)
        )
        return any(part.get("type") != "text" for parts in listed for part in parts)

    @property
    def has_figures(self) -> bool:
        return any(_FIGURE.search(text) for text in (*map(message_text, reversed(self.messages)), *self.sources))

    def as_prose(self) -> "Query":
        return replace(self, kind="text", form="explanation")
