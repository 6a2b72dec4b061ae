"""The objects of a JSON list as lines of a document: where each stands, and whether the list has them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

from think2.answers.structured.entries import Layout
from think2.answers.structured.fields import Field, Holds
from think2.answers.structured.labels import is_known, label_of
from think2.answers.structured.matching import values_of
from think2.answers.structured.values import Keys
from think2.text.words import folded_words

_LONGEST_ROW = 500
_MOST_CANDIDATES = 200
"""A name that stands on more lines than this places no object."""


@dataclass(frozen=True)
class Row:
    line: int
    fields: list[Field]


@dataclass(frozen=True)
class Coverage:
    keys: Keys
    """Those of the list."""
    verdict: Literal["whole", "unknown", "lacks", "repeats"]
    quote: str | None = None
    """The row that it lacks or repeats."""


class Rows:
    def __init__(self, layout: Layout, fields: Sequence[Field]) -> None:
        self._layout = layout
        self.by_keys: dict[Keys, Row] = {}
        self._lists: dict[Keys, dict[int, list[Field]]] = defaultdict(lambda: defaultdict(list))
        for field in fields:
            for depth, key in enumerate(field.keys):
                if isinstance(key, int):
                    self._lists[field.keys[:depth]][key] += [field] if depth == len(field.keys) - 2 else []
        for keys, members in self._lists.items():
            taken: set[int] = set()
            for position, row in members.items():
                if (line := self._line_of(row, taken)) is not None:
                    self.by_keys[(*keys, position)] = Row(line, row)
                    taken.add(line)

    def coverage(self) -> Iterator[Coverage]:
        for keys, members in self._lists.items():
            rows = [row for position in members if (row := self.by_keys.get((*keys, position)))]
            lines = [row.line for row in rows]
            yield Coverage(keys, *self._verdict(lines)) if len(rows) == len(members) else Coverage(keys, "unknown")

    def _verdict(self, lines: list[int]) -> tuple[Literal["whole", "unknown", "lacks", "repeats"], str | None]:
        layout, taken = self._layout, set(lines)
        table, has_clear_end = layout.table_of(lines[0])
        if len(taken) < len(lines):
            twice = next(line for place, line in enumerate(lines) if line in lines[:place])
            return ("repeats", layout.written(twice)) if twice in table else ("unknown", None)
        amount, stated = self._amount(lines), self._stated
        if amount in stated["subtotal"] or amount in stated["total"]:
            return "whole", None
        for line in table:
            if line not in taken and not is_known(layout.first_label(line)):
                return "lacks", layout.written(line)
        is_whole = has_clear_end and taken.issubset(table) and (amount is None or not stated["subtotal"])
        return "whole" if is_whole else "unknown", None

    @cached_property
    def _stated(self) -> dict[str, set[object]]:
        under = {name: self._layout.under(label_of(name)) for name in ("subtotal", "total")}
        return {name: {e.values[0] for e in entries if e.sort == "number"} for name, entries in under.items()}

    def _amount(self, lines: list[int]) -> Fraction | None:
        """The sum of each line's last amount."""
        total = Fraction(0)
        for line in lines:
            last = next((entry for entry in reversed(self._layout.on_line[line]) if entry.money), None)
            if last is None or not isinstance(size := last.values[0], Fraction):
                return None
            total += -size if last.negative else size
        return total

    def _line_of(self, row: list[Field], taken: set[int]) -> int | None:
        """Of the lines with the object's name, the one with most of its values: two rows may share a name."""
        names = (folded_words(str(f.value)) for f in row if f.holds in (Holds.name, Holds.prose, Holds.id))
        lines = next(filter(None, map(self._lines_with, filter(None, names))), [])
        wanted = {value for field in row if not isinstance(field.value, bool) for value in values_of(field)}

        def shared(line: int) -> tuple[int, bool]:
            return sum(not wanted.isdisjoint(entry.values) for entry in self._layout.on_line[line]), line not in taken

        return max(lines, key=shared, default=None)

    def _lines_with(self, words: list[str]) -> list[int]:
        rarest, name = min((self._lines_by_word.get(word, []) for word in words), key=len), f" {' '.join(words)} "
        return [line for line in rarest if name in self._spaced[line]] if len(rarest) <= _MOST_CANDIDATES else []

    @cached_property
    def _spaced(self) -> list[str]:
        lines = map(self._layout.written, range(len(self._layout.lines)))
        return [f" {' '.join(folded_words(line))} " if len(line) <= _LONGEST_ROW else "" for line in lines]

    @cached_property
    def _lines_by_word(self) -> dict[str, list[int]]:
        table = defaultdict(list)
        for line, words in enumerate(self._spaced):
            for word in set(words.split()):
                table[word].append(line)
        return table
