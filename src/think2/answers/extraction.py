"""Extract the final answer from a reply."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from think2.answers import choice, code, literal, math, number, text
from think2.answers.choice import Options
from think2.answers.kinds import check_kind
from think2.answers.markers import MAX_ANSWER_CHARS, Mark, find_marks
from think2.answers.structured.grading import read_json
from think2.errors import UsageError
from think2.models.thinking import split_thinking
from think2.text.caching import cached_if_short
from think2.text.prose import UNDECIDED, Extracted, Undecided, first_sentence, is_placeholder, overruns

T = TypeVar("T")


def extract(reply: str, kind: str, *, options: Options | None = None) -> str | None:
    """The answer that the reply commits to, or `None` if it gives none or several.

    `options` are the texts of a `choice` question, lettered from A, or a mapping from letter to text.
    """
    return read_answer(reply, kind, options=options)


def read_answer(
    reply: str,
    kind: str,
    *,
    options: Options | None = None,
    finish_reason: str | None = None,
    tests: str | None = None,
) -> str | None:
    """Like `extract`, but if the reply was cut off, only a marked and visibly complete answer counts."""
    visible, cut_off = visible_reply(reply, finish_reason)
    readers = _readers(check_kind(kind), choice.by_letter(options), visible)
    if kind == "json":
        return read_json(visible)
    if kind == "code":
        return code.read(visible, tests, cut_off=cut_off)
    return committed(visible, kind, *readers, cut_off=cut_off)


def committed(
    visible: str,
    kind: str,
    read_mark: Callable[[Mark], T | Undecided | None],
    read_unmarked: Callable[[str], T | Undecided | None],
    *,
    cut_off: bool,
) -> T | None:
    """Apply `read_mark` to the last marker that holds an answer, or `read_unmarked` to the reply if none does."""
    marks = list(_marks(visible, kind))
    unfinished = marks.pop() if cut_off and marks and not marks[-1].complete else None
    for mark in sorted(marks, key=lambda mark: (mark.aside, -mark.start)):
        if cut_off and (mark.aside or not mark.complete):
            continue
        if not mark.enclosed and overruns(mark.text, MAX_ANSWER_CHARS - 1):
            return None
        if (reading := read_mark(mark)) is None:
            continue
        if mark.aside and kind in ("number", "choice") and len({read_mark(other) for other in marks} - {None}) > 1:
            return None  # "If this, the answer is A. If that, the answer is B."
        # If the reply was cut while repeating this answer, keep it. If it was starting a different one, drop it.
        if reading is UNDECIDED or (unfinished and not mark.text.startswith(unfinished.text)):
            return None
        return reading
    reading = None if cut_off else read_unmarked(visible)
    return None if reading is UNDECIDED else reading


def marked_answers(reply: str, kind: str, *, options: Options | None = None, at_least: int = 1) -> list[str]:
    """Every explicitly marked answer outside the thinking, in order. Empty with fewer than `at_least` markers."""
    visible, _ = visible_reply(reply, None)
    read_mark, _ = _readers(check_kind(kind), choice.by_letter(options), visible)
    if kind == "code":
        return [block.source for block in code.fenced_blocks(visible) if block.is_solution]
    if len(marks := _marks(visible, kind)) < at_least:
        return []
    readings = (read_mark(mark) for mark in marks if not mark.aside)
    return [reading for reading in readings if isinstance(reading, str)]


def visible_reply(reply: str, finish_reason: str | None) -> tuple[str, bool]:
    """The reply without its thinking, and whether it was cut off."""
    if not isinstance(reply, str):
        raise UsageError(f"The reply must be a string, not {type(reply).__name__}. Pass the text of the message.")
    _, visible, closed = split_thinking(reply.replace("\r\n", "\n"))
    return visible, not closed or finish_reason not in (None, "stop")


@cached_if_short
def _marks(visible: str, kind: str) -> tuple[Mark, ...]:
    return tuple(mark for mark in find_marks(visible, kind) if not _is_blank(mark, kind))


def _is_blank(mark: Mark, kind: str) -> bool:
    said = first_sentence(mark.text[:200])
    # An empty dictionary is a value, and X may be the 24th option.
    if kind == "literal" and (literal.key(said.strip("*`. ")) or literal.key(said)):
        return False
    return is_placeholder(said) and not (kind == "choice" and "X" in said)


def _readers(
    kind: str, options: Mapping[str, str], visible: str
) -> tuple[Callable[[Mark], Extracted], Callable[[str], Extracted]]:
    if kind == "choice":
        return partial(choice.read_mark, options=options), partial(choice.read_unmarked, options=options)
    if kind == "number":
        return partial(number.read_mark, reply=visible), number.read_unmarked
    reader = {"math": math, "literal": literal}.get(kind, text)
    return reader.read_mark, reader.read_unmarked
