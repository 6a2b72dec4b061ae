"""A row's options, and which of them its answer means."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from think2.answers.options import inline_options
from think2.evaluation.files.records import RowError, show, show_all
from think2.evaluation.files.values import cell_text, structured

_LABELLED = re.compile(r"[(（]?([A-Za-z])(?:[)）．、]\s*|[.:]\s+|\.(?![A-Za-z]\.))(.+)", re.DOTALL)
_LABEL = re.compile(r"(?:option|choice|answer)?[ _]?[(\[]?([a-z]|\d\d?)[)\].:]?")
_INDEX = re.compile(r"([0-9]{1,2})(?:[.,]0+)?")
_SHAPE = 'Write them as ["first", "second"], or in columns A, B, C.'
_SEVERAL = re.compile(r"[A-Z](?:(?:,? and |[,;、 ] ?)?[A-Z]){1,25}")
_SELECT_ALL = re.compile(r"\b(?:select|choose|mark|pick|check|tick) all\b|\ball that apply\b|多选|哪些", re.IGNORECASE)
_NUMBERINGS = ("from 0", "from 1")


class Choices(NamedTuple):
    texts: tuple[str, ...] = ()
    labels: Sequence[str] = ascii_uppercase
    """What the file calls each one. The model always sees A, B, C."""


def read_choices(cell: Any) -> Choices:
    value = structured(cell)
    if not isinstance(value, list | dict):
        text = cell_text(value, "options")
        if not text:
            return Choices()
        value = _split(text)
    labels, entries = _labels_and_entries(value)
    texts = [cell_text(entry, "options") for entry in entries]
    while texts and not texts[-1]:
        texts.pop()
    if not texts:
        return Choices()
    if not all(texts):
        raise RowError(f"option {texts.index('') + 1} of {show(texts)} is empty. Fill it in, or close the gap.")
    if not 2 <= len(texts) <= len(ascii_uppercase):
        raise RowError(f"the options {show(cell)} are not a list of 2 to 26. {_SHAPE}")
    marks = [_LABELLED.fullmatch(text) for text in texts]
    if all(mark and mark[1].upper() == letter for mark, letter in zip(marks, ascii_uppercase, strict=False)):
        texts = [mark[2] for mark in marks if mark]
    return Choices(tuple(map(str, texts)), labels)


def scored_choices(scores: dict[Any, Any], question: str) -> tuple[list[str], list[str]]:
    """BIG-Bench's options and the letters of the best. Its files often list the best first, so they are shuffled."""
    scores = {str(text): score for text, score in scores.items() if isinstance(score, int | float)}
    texts = sorted(scores, key=lambda text: hashlib.sha256(ascii((question, text)).encode()).digest())
    best = max(scores.values(), default=0)
    return texts, [letter for letter, text in zip(ascii_uppercase, texts, strict=False) if scores[text] == best]


def _split(text: str) -> list[str]:
    if text.startswith(("[", "{")):
        raise RowError(f"the options {show(text)} are not a valid list. {_SHAPE}")
    if "\n" not in text and "|" not in text and (inline := inline_options(f"?\n{text}")):
        return list(inline[1])
    separator = next((separator for separator in "\n|;" if separator in text), "\n")
    return [part for part in text.split(separator) if part.strip()]


def _labels_and_entries(value: list[Any] | dict[Any, Any]) -> tuple[Sequence[str], list[Any]]:
    if isinstance(value, list):
        if value and all(isinstance(entry, dict) and "text" in entry for entry in value):
            pairs = [(entry.get("label", ""), entry["text"]) for entry in value]
        elif value and all(isinstance(entry, tuple) and len(entry) == 2 for entry in value):  # a Parquet map
            pairs = value
        else:
            return ascii_uppercase, value
    elif isinstance(value.get("text"), list) and isinstance(value.get("label"), list):
        pairs = list(zip(value["label"], value["text"], strict=False))
    else:
        pairs = list(value.items())
    if not any(label != "" for label, _ in pairs):
        return ascii_uppercase, [entry for _, entry in pairs]
    labels = [_label(str(label)) for label, _ in pairs]
    if not all(labels) or len(set(labels)) < len(labels):
        raise RowError(f"the options {show(value)} are not keyed by distinct letters or numbers. {_SHAPE}")
    # The order of an object's keys means nothing, and A must stay A.
    order = sorted(range(len(pairs)), key=lambda index: (len(labels[index]), labels[index]))
    return [labels[index] for index in order], [pairs[index][1] for index in order]


def _label(text: str) -> str:
    match = _LABEL.fullmatch(text.strip().lower())
    return match[1].upper() if match else ""


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split()).removesuffix(".")


def readings(answer: str, choices: Choices) -> dict[str, tuple[int, ...]]:
    """Every way to read the answer, the most direct first, with the positions of the options it then means."""
    texts, labels = choices.texts, list(choices.labels[: len(choices.texts)])
    found: dict[str, tuple[int, ...]] = {}
    if (label := _label(answer)) in labels:
        found["label"] = (labels.index(label),)
    elif both := _LABELLED.fullmatch(answer):
        letter = both[1].upper()
        position = labels.index(letter) if letter in labels else ascii_uppercase.index(letter)
        if position < len(texts) and _plain(both[2]) == _plain(texts[position]):
            found["label"] = (position,)
    same = tuple(position for position, text in enumerate(texts) if text == answer)
    plain = _plain(answer)
    if same := same or tuple(position for position, text in enumerate(texts) if _plain(text) == plain):
        found["text"] = same
    if label.isalpha() and labels[0].isdigit() and ascii_uppercase.index(label) < len(texts):
        found["letter"] = (ascii_uppercase.index(label),)
    if index := _INDEX.fullmatch(answer):
        for first, name in enumerate(_NUMBERINGS):
            if 0 <= int(index[1]) - first < len(texts):
                found[name] = (int(index[1]) - first,)
    return found


def _several_letters(answer: str, choices: Choices) -> list[str]:
    """The letters of "BD" or "B, D". They must be in order, or a stray word such as "BAD" would count."""
    letters = re.findall("[A-Z]", answer) if _SEVERAL.fullmatch(answer) else []
    return (
        letters if letters == [letter for letter in ascii_uppercase[: len(choices.texts)] if letter in letters] else []
    )


class ChoiceColumn:
    """Learns from the whole column whether a 2 is an option's text, the second option or the third."""

    def __init__(self) -> None:
        self._fit_all = {"label", "text", "letter", *_NUMBERINGS}
        self._fit_numbers = set(self._fit_all)
        self.has_lists = self.select_all = False
        """Whether some rows have several answers, and whether a reply must then give all of them."""
        self.has_single_answers = False

    def observe(self, answers: list[str], choices: Choices, question: str, *, is_kind_stated: bool) -> None:
        for answer in answers:
            if found := readings(answer, choices):
                self.has_single_answers |= len(answers) == 1
                self._fit_all.intersection_update(found)
                if _INDEX.fullmatch(answer):
                    self._fit_numbers.intersection_update(found)
            elif _several_letters(answer, choices):
                self.select_all = True
        if len(answers) > 1 and not is_kind_stated:
            self.has_lists = True
            self.select_all |= _SELECT_ALL.search(question) is not None

    def letters(self, answer: str, choices: Choices) -> list[str]:
        found = readings(answer, choices)
        if not found and (several := _several_letters(answer, choices)):
            return several
        if not found:
            raise RowError(
                f"the answer {show(answer)} is none of the options {show_all(choices.texts)}. "
                "Write an option's letter, or its text."
            )
        fitting = self._fit_all or (self._fit_numbers if _INDEX.fullmatch(answer) else found)
        names = [name for name in found if name in fitting]
        if not names and "text" not in found and "label" not in found:
            raise RowError(f"the answer {show(answer)} is an index, but the column counts in two ways. Write letters.")
        direct = names and names[0] not in _NUMBERINGS
        meanings = {found[name] for name in (names[:1] if direct else names or found)}
        if len(meanings) > 1:
            either = " or ".join(sorted(ascii_uppercase[positions[0]] for positions in meanings))
            raise RowError(
                f"the answer {show(answer)} could mean option {either}: nothing shows whether the count "
                "starts at 0 or 1. Write the option's letter."
            )
        return [ascii_uppercase[position] for position in meanings.pop()]
