"""A log: answers that already exist, each with its question, and perhaps with sources, tools and a label."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from think2.errors import UsageError
from think2.evaluation.files.asserts import read_code
from think2.evaluation.files.columns import ROLES, column_flag, fold
from think2.evaluation.files.logs.columns import LOG_ROLES, LogColumns, has_a_row_a_message
from think2.evaluation.files.logs.envelopes import Envelopes
from think2.evaluation.files.logs.exports import REDACTED
from think2.evaluation.files.logs.sources import Sources
from think2.evaluation.files.options import FileOptions
from think2.evaluation.files.paths import at, decoded, is_empty
from think2.evaluation.files.questions.rows import read_id
from think2.evaluation.files.records import RowError, show, show_all
from think2.evaluation.files.spool import Spool, UniqueIds
from think2.evaluation.files.table import Table
from think2.evaluation.files.transcripts import joined, read_request, read_response, read_tools, read_turns
from think2.evaluation.files.values import cell_text, json_text, structured
from think2.evaluation.items import Item
from think2.models.base import Message, message_text

log = logging.getLogger("think2")

_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)
_VERDICTS = dict.fromkeys(("correct", "right", "good", "ok", "pass", "supported", "faithful", "factual"), True)
_VERDICTS |= dict.fromkeys(("incorrect", "wrong", "bad", "fail", "unsupported", "unfaithful", "hallucinated"), False)

_NO_ANSWER = "rows with no answer"
_ANSWER_ENDINGS = ("answer", "response", "output", "reply", "completion", "generation")
_GOLD_NAMES = set(ROLES["answer"]) - set(LOG_ROLES["answer"])

MakeItem = Callable[..., Item]
"""Takes the id, the messages and the reply, and by keyword `sources`, `tools`, `schema`, `tests` and `kind`."""


class LogTask:
    rule = "the log's own label"
    is_test_split = False

    def __init__(self, data: Any, options: FileOptions, make_item: MakeItem, *, every_turn: bool = False) -> None:
        """Of a chat, the assistant's last turn is checked, or with `every_turn` each of them."""
        options.check()
        columns = LogColumns(options.columns)
        table = Table(data, columns, options)
        self.name, self.data_hash = table.name, table.data_hash
        reader = _RowReader(table, columns, make_item, options.kind, every_turn=every_turn)
        self._items = Spool(chain.from_iterable(table.read(reader.read)))
        reader.envelopes.finish()
        if next(self.items(), None) is None:
            skipped = "".join(f" {each[0].upper()}{each[1:]}" for each in reader.skips())
            fix = f" Its columns are {show_all(columns.first_row)}. {columns.suggestion('answer')}"
            fix = fix if _NO_ANSWER in reader.skipped or not skipped else ""
            raise UsageError(f"{table.label} has no answers to check.{skipped}{fix}")
        reader.warn()

    def items(self) -> Iterator[Item]:
        chats: dict[str, tuple[Message, ...]] = {}
        for chat, start, item in self._items:
            chats[chat] = chats.get(chat, ())[:start] + item.query.messages
            yield replace(item, query=replace(item.query, messages=chats[chat]))


class _Turn(NamedTuple):
    """An item with only its chat's messages from `start` on, so that each message is validated and stored once."""

    chat: str
    start: int
    item: Item


class _RowReader:
    def __init__(
        self, table: Table, columns: LogColumns, make_item: MakeItem, kind: str | None, *, every_turn: bool
    ) -> None:
        self._table, self._columns, self._every_turn = table, columns, every_turn
        self._make_item = partial(make_item, kind=kind)
        self.envelopes = Envelopes(columns, table.label, is_json_wanted=kind == "json")
        self._ids = UniqueIds()
        self._is_row_a_message = has_a_row_a_message(table.layout.headers)
        self._chats: dict[str, list[Message]] = {}
        """With a row for each message, chats may be interleaved, so each is held until the end."""
        self._waiting: dict[str, list[str]] = {}
        self._starts: dict[str, int] = {}
        """For each chat, where its last checked answer is."""
        self.skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}
        self._sources, self._kind = Sources(is_named="sources" in columns.named), kind

    def read(self, values: dict[str, Any], place: str) -> list[_Turn]:
        if self._columns.is_other_step(values):
            return self._skip("steps other than a model's call, and any documents in them,", place)
        if decoded(values.get("answer")) == {} and self._kind != "json" and is_empty(values.get("schema")):
            values["answer"] = None  # a failed request
        if not self._is_row_a_message:
            self.envelopes.check(values, place)
        messages, about = _conversation(values)
        if any(message_text(message).strip().lower() in REDACTED for message in messages[-2:]):
            return self._skip("rows whose text was redacted when it was logged", place)
        stated, label = read_id(values.get("id")) or read_id(values.get("chat")), _label(values)
        chat, start, places = "", 0, range(len(messages))
        if self._is_row_a_message:
            chat, new = read_id(values.get("chat")), messages
            (messages := self._chats.setdefault(chat, [])).extend(new)
            start, places = self._starts.get(chat, 0), range(len(messages))[-1:]
            # The documents may be in the row of the question.
            self._waiting[chat] = self._sources.read(values, place) or self._waiting.get(chat, [])
        if not (turns := [turn for turn in places if _is_answer(messages, turn)]):
            is_unasked = [message["role"] for message in messages if message["role"] != "system"] == ["assistant"]
            what = "rows with an answer but no question" if is_unasked else _NO_ANSWER
            return [] if self._is_row_a_message else self._skip(what, place)
        sources = self._waiting.pop(chat) if self._is_row_a_message else self._sources.read(values, place)
        about = {"sources": sources, **about}
        name = stated or hashlib.sha256(ascii([messages, about]).encode()).hexdigest()[:12]
        # An id in a log is often the chat's or the question's, so it may well repeat.
        name, last = self._ids.assign(name, place, stated=False), turns[-1]
        made = []
        for turn in turns if self._every_turn else [last]:
            item_id = name if turn == last else f"{name}#{turn + 1}"
            try:
                item = self._make_item(item_id, messages[start:turn], messages[turn], **about)
            except UsageError as error:
                raise RowError(str(error)) from None
            made.append(_Turn(chat, start, replace(item, label=label if turn == last else None)))
            start = self._starts[chat] = turn
        return made

    def _skip(self, what: str, place: str) -> list[_Turn]:
        self.skipped[what] += 1
        self._first_skipped.setdefault(what, place)
        return []

    def skips(self) -> list[str]:
        first = self._first_skipped
        return [f"{what} are skipped: {count:,} (first: {first[what]})." for what, count in self.skipped.items()]

    def warn(self) -> None:
        layout, warnings = self._table.layout, self.skips() + self._sources.warnings()
        others = [header for header in layout.unused if _may_be_answer(fold(header))]
        if others and "answer" in layout.headers and "answer" not in self._columns.named:
            warnings.append(
                f"{show(layout.headers['answer'])} is checked, not {show_all(others)}. "
                "To choose, pass --column answer=HEADER."
            )
        for warning in warnings:
            log.warning("%s: %s", self._table.label, warning)


def _may_be_answer(name: str) -> bool:
    return name not in _GOLD_NAMES and (name in LOG_ROLES["answer"] or name.endswith(_ANSWER_ENDINGS))


def _is_answer(messages: list[Message], turn: int) -> bool:
    """A greeting that opens a chat answers nothing, and neither can a picture be checked against."""
    if turn < 1 or (reply := messages[turn])["role"] != "assistant":
        return False
    asked = messages[turn - 1]
    is_asked = asked["role"] == "tool" or (asked["role"] == "user" and bool(message_text(asked).strip()))
    return is_asked and bool(message_text(reply).strip() or reply.get("tool_calls"))


def _conversation(values: dict[str, Any]) -> tuple[list[Message], dict[str, Any]]:
    """All of a row's messages, with its answer last, and what else the answer is held to."""
    chat, question = values.get("messages"), values.get("question")
    request = read_request(chat)
    if request is None and not is_empty(decoded(chat)):
        flag = column_flag("question", values["origins"]["question"]) if question else "--column question=HEADER.KEY"
        raise RowError(
            f'{show(chat)} holds no messages. Write a list such as [{{"role": "user", "content": "..."}}], '
            f"or read only the question, with {flag}"
        )
    if request is None and (request := read_request(question)):
        question = None
    request = request or {"messages": []}
    messages: list[Message] = request["messages"]
    calls = _json(values.get("tool_calls"), "tool_calls", list)
    if has_a_row_a_message(values):
        messages = read_turns([{"role": values["speaker"], "content": question, "tool_calls": calls}])
    else:
        # A log may give the last turns twice: in the chat, and in columns of their own.
        replies = read_response(answer := values.get("answer"))
        if replies is None:
            replies = read_turns([{"role": "assistant", "content": json_text(answer, "answer"), "tool_calls": calls}])
        replies = [reply for reply in replies if message_text(reply).strip() or reply.get("tool_calls")]
        asked = json_text(question, "question")
        if any(reply["role"] == "user" for reply in replies):
            # An agent's final state is the whole chat, though perhaps without its instructions.
            messages = [each for each in messages if each["role"] in ("system", "developer") and each not in replies]
            asked = ""
        is_answered = replies and messages and messages[-1]["role"] == "assistant"
        if is_answered and (not asked or message_text(messages[-1]) == message_text(replies[-1])):
            messages.pop()
        if asked and not (messages and messages[-1]["role"] in ("user", "tool")):
            messages.append({"role": "user", "content": asked})
        messages = joined([*messages, *replies])
    system = decoded(values.get("system"))
    if isinstance(system, list) and at(system, "0.type"):
        messages[:0] = read_turns([{"role": "system", "content": system}])
    elif system := cell_text(values.get("system"), "system"):
        messages.insert(0, {"role": "system", "content": str(system)})
    tools = _json(values.get("tools"), "tools", list) or _json(request.get("tools"), "tools", list)
    return messages, {
        "tools": read_tools(tools or []),
        "schema": _json(values.get("schema"), "schema", dict) or request.get("schema"),
        "tests": read_code(values.get("tests"), "tests"),
    }


def _json(cell: Any, role: str, shape: type[list[Any]] | type[dict[str, Any]]) -> Any:
    if isinstance(value := structured(cell), shape):
        return value or None
    if json_text(value, role) not in ("", "null", "None"):
        raise RowError(f"the {role} {show(value)} must be a JSON {'list' if shape is list else 'object'}.")
    return None


def _label(values: dict[str, Any]) -> bool | None:
    """Whether the answer is right."""
    for role, means_right in (("label", True), ("hallucinated", False)):
        if word := cell_text(values.get(role), role).lower():
            if word not in _TRUTH and word not in _VERDICTS:
                raise RowError(
                    f"the label {show(word)} says neither right nor wrong. Write true or false, or leave it empty. "
                    "If the column means something else, rename it."
                )
            return _TRUTH[word] == means_right if word in _TRUTH else _VERDICTS[word]
    return None
