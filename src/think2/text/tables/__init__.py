"""Words of the major languages, kept as TOML files beside this module and read on first use."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from think2.text.words import UNSPACED

WORD_START = rf"(?<![^\W{UNSPACED}])"
WORD_END = rf"(?:(?<=[{UNSPACED}])|(?![^\W{UNSPACED}]))"
_INSIDE_A_WORD = re.compile(rf"(?<=[^\W\d{UNSPACED}])(?:[^\W\d²³{UNSPACED}]|['’]\w|[\u0900-\u09ff])")


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))


def spellings(entry: str) -> Iterator[str]:
    """Expand a comma-separated entry into its words. Brackets hold optional endings: `hour(s), час(а|ов)`."""
    for word in filter(None, map(str.strip, entry.split(","))):
        stem, _, rest = word.partition("(")
        endings, _, tail = rest.partition(")")
        for ending in dict.fromkeys(["", *endings.split("|")]):
            yield from spellings(stem + ending + tail) if "(" in tail else [stem + ending + tail]


def any_of(*entries: str) -> str:
    """A pattern for the words of the entries, longest first."""
    words = {word for entry in entries for word in spellings(entry)}
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) or '(?!)'})"


class Lexicon:
    """Looks up the word or phrase at a place in a text. An entry in lower case matches in any case."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self.meanings: dict[str, tuple[str, ...]] = {}
        for meaning, entry in entries.items():
            for word in spellings(entry):
                self.meanings[word] = tuple(dict.fromkeys([*self.meanings.get(word, ()), meaning]))
        lengths: dict[str, set[int]] = {}
        for word in self.meanings:
            lengths.setdefault(word[:2].lower(), set()).add(len(word))
        self._lengths = {opening: sorted({1, *found}, reverse=True) for opening, found in lengths.items()}
        """The lengths worth trying, longest first, by an entry's first two characters."""

    def get(self, word: str) -> tuple[str, ...]:
        return self.meanings.get(word) or (self.meanings.get(word.lower(), ()) if len(word) > 1 else ())

    def at(self, text: str, start: int) -> tuple[tuple[str, ...], int]:
        """The meanings of the longest entry that begins at `start`, and its end. No meanings if there is none."""
        for length in self._lengths.get(text[start : start + 2].lower(), (1,)):
            end = start + length
            if end <= len(text) and (meanings := self.get(text[start:end])) and not _INSIDE_A_WORD.match(text, end):
                return meanings, end
        return (), start
