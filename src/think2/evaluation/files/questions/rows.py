"""Reads one row on its own. What depends on the other rows, such as the kind, is settled later."""

import hashlib
import json
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from think2.answers import check_kind, extract
from think2.answers.grading import aliases_of
from think2.answers.options import inline_options
from think2.answers.structured.grading import is_json, read_json, written
from think2.errors import UsageError
from think2.evaluation.files.asserts import check_source, has_asserts, humaneval_tests, read_code
from think2.evaluation.files.chat import read_messages, with_text
from think2.evaluation.files.questions.choices import Choices, read_choices, readings, scored_choices
from think2.evaluation.files.records import RowError, show
from think2.evaluation.files.values import cell_text, joined_text, structured
from think2.models.base import Message, message_text

_SECOND_OPTION = re.compile(r"[Bb][).:][ \t]")


@dataclass(slots=True)
class Row:
    id: str
    messages: list[Message]
    question: str
    """Without its context."""
    kind: str | None
    """Where the user stated it, or options or tests settle it."""
    answers: list[str]
    choices: Choices
    tests: str
    setup: str
    is_kind_stated: bool
    context: str = ""

    def digest(self) -> str:
        """An id made from what the row asks, so that mending its answer keeps the id."""
        parts = [*self.choices.texts, self.tests]
        for message in self.messages:
            content = message["content"]
            parts += message["role"], content if isinstance(content, str) else json.dumps(content, default=str)
        # Saving a file elsewhere may change how its accents and spaces are encoded.
        asked = unicodedata.normalize("NFC", "\0".join(parts)).replace("\xa0", " ")
        return hashlib.sha256(asked.encode()).hexdigest()[:12]


def read_row(values: dict[str, Any], stated_kind: str | None) -> Row:
    kind = stated_kind = stated_kind or _kind(values.get("kind"))
    asked, options, answer = values.get("question"), values.get("options"), values.get("answer")
    if isinstance(asked, dict) and "stem" in asked:  # as CommonsenseQA and ARC nest it
        asked, options = asked["stem"], asked.get("choices", options)
    messages, reply = _conversation(asked, values.get("messages"))
    if not messages:
        present = {role: value for role, value in values.items() if value not in (None, "")}
        raise RowError(f"has no question{f', only {show(present)}' if present else ''}. Add one, or delete the row.")
    if answer in (None, "") and isinstance(scores := structured(values.get("target_scores")), dict):
        options, answer = scored_choices(scores, message_text(messages[-1]))
        kind = stated_kind = "choice"
    if values.get("entry_point") and values.get("test") and not values.get("tests"):
        kind, answer = "code", humaneval_tests(message_text(messages[-1]), values["test"], values["entry_point"])
    choices = Choices() if options is None else read_choices(options)
    tests = read_code(values["tests"], "tests") if "tests" in values else ""
    if tests:
        check_source(tests)
    kind = kind or ("code" if tests else "choice" if choices.texts else None)
    answers = _answers(answer, kind) or _answers(reply, kind)
    if kind is None and any(map(has_asserts, answers)):
        kind = "code"
    if kind in (None, "choice") and not choices.texts:
        choices = _take_inline_choices(messages, answers, certain=kind == "choice")
        kind = "choice" if choices.texts else kind
    question = message_text(messages[-1])
    if context := joined_text(values["context"], "context", "\n\n") if "context" in values else "":
        messages[-1] = with_text(messages[-1], before=context)
    if "system" in values and (system := cell_text(values["system"], "system")):
        if messages[0]["role"] == "system":
            system = f"{system}\n\n{message_text(messages.pop(0))}"
        messages.insert(0, {"role": "system", "content": str(system)})
    setup = read_code(values["setup"], "setup") if "setup" in values else ""
    return Row(
        read_id(values.get("id")), messages, question, kind, answers, choices, tests, setup, bool(stated_kind), context
    )


def _kind(cell: Any) -> str | None:
    if not (kind := cell_text(cell, "kind").lower()):
        return None
    try:
        check_kind(kind)
    except UsageError as error:
        raise RowError(f"{error} If this column means something else, pass --kind or rename it.") from None
    return kind


def read_id(cell: Any) -> str:
    text = str(cell_text(cell, "id"))
    # A column of whole numbers with a gap in it is written by pandas as 1.0, 2.0.
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def _conversation(asked: Any, chat: Any) -> tuple[list[Message], str]:
    if isinstance(asked, list) and asked and isinstance(asked[0], dict):
        return read_messages(asked)
    question = str(cell_text(asked, "question"))
    if chat and (isinstance(chat, list | dict) or cell_text(chat, "messages")):
        messages, reply = read_messages(chat)
        if question and question not in message_text(messages[-1]):
            raise RowError(f"has both messages and another question, {show(question)}. Choose one with --column.")
        return messages, reply
    return [{"role": "user", "content": question}] if question else [], ""


def _answers(cell: Any, kind: str | None) -> list[str]:
    if cell is None or cell == "":
        return []
    if kind == "code":
        return [source] if (source := read_code(cell, "answer")) else []
    if kind == "json":
        return [text] if (text := _json_source(cell)) else []
    if kind == "literal" and not isinstance(cell, str) and (value := _literal_source(cell)):
        return [value]
    if kind != "literal" and (aliases := aliases_of(structured(cell))):
        cell = aliases
    if isinstance(cell, dict):
        if isinstance(cell.get("text"), list):  # as SQuAD nests them
            return _answers(cell["text"], kind)
        return [repr(cell)]
    if isinstance(cell, str) and kind in ("number", "choice", "text") and cell.lstrip().startswith("["):
        cell = structured(cell)
    entries = cell if isinstance(cell, list) else [cell]
    if any(isinstance(entry, list | dict) for entry in entries):
        return [repr(cell)]
    texts = (cell_text(entry, "answer") for entry in entries)
    return [text if kind == "literal" else _final_answer(text) for text in texts if text]


def _json_source(cell: Any) -> str:
    """pandas writes a column of dicts to CSV as Python does."""
    if isinstance(cell, dict | list):
        return written(cell)
    text = str(cell_text(cell, "answer"))
    if text.startswith("```"):
        return read_json(text) or text
    return text if is_json(text) else written(structured(text))


def _literal_source(cell: Any) -> str | None:
    """A stored value, when the kind says that the value itself is the answer."""
    if isinstance(cell, list):
        return None if cell and all(isinstance(entry, str) for entry in cell) else repr(cell)
    return repr(cell) if type(cell) in (bool, int, float, dict) and cell == cell else None


def _final_answer(text: str) -> str:
    """The answer at the end of a worked solution, in the styles of GSM8K and MATH."""
    if "####" in text:
        if not text.strip("#"):
            raise RowError(f"the answer {show(text)} is what a narrow spreadsheet column shows. Widen it, and save.")
        final = text.rpartition("####")[2].strip()
        if final and "\n" not in final:
            return final
    if "\\boxed" in text:
        return extract(text, "math") or text
    return text


def _take_inline_choices(messages: list[Message], answers: list[str], *, certain: bool) -> Choices:
    """Move options that are written in the question out of it, unless the answer is none of them."""
    question = messages[-1]["content"]
    if not isinstance(question, str) or not _SECOND_OPTION.search(question):
        return Choices()
    if not (inline := inline_options(question)):
        return Choices()
    stem, choices = inline[0], Choices(inline[1])
    if not certain and not all(readings(answer, choices).keys() & {"label", "text"} for answer in answers):
        return Choices()
    position = len(stem)
    for text in choices.texts:
        position = question.find(text, position) + len(text)
    after = question[position:].partition("\n")[2].strip()
    messages[-1] = {**messages[-1], "content": f"{stem}\n\n{after}".strip()}
    return choices
