"""Split a reply into claims for the judge: sentences, JSON fields, or tool call arguments."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from think2.answers.structured import ToolCall, leaves
from think2.answers.structured.values import Keys, json_path
from think2.text.prose import CODE_BLOCK, without_code
from think2.text.sentences import Span, sentence_spans

MAX_CLAIMS = 60
"""Above this count, neighbouring sentences or rows are merged into one claim."""


@dataclass(frozen=True, slots=True)
class Claim:
    said: str
    """The reply's own words, or a value as JSON."""
    label: str = ""
    """The name of the field or argument. Empty for a sentence."""
    span: Span | None = None
    path: str | None = None
    is_group: bool = False
    """True for several merged rows. The judge can reject such a claim, but a few quotes cannot confirm it."""

    @property
    def text(self) -> str:
        return f"{self.label} = {self.said}" if self.label else " ".join(self.said.split())


def prose_claims(text: str) -> list[Claim]:
    blocks = [block.span() for block in CODE_BLOCK.finditer(text)]
    prose = without_code(text)
    spans = sorted([*blocks, *(span for span in sentence_spans(prose) if any(map(str.isalnum, text[slice(*span)])))])
    joined = ((group[0][0], group[-1][1]) for group in _in_groups(spans, MAX_CLAIMS))
    return [Claim(text[start:end], span=(start, end)) for start, end in joined]


def json_claims(value: Any, owner: str = "") -> list[Claim]:
    """`owner` names the call whose arguments these are."""

    def claim(keys: Keys, part: Any, *, is_group: bool = False) -> Claim:
        path = json_path(keys)
        label = f"{owner}{path[1:]}".removeprefix(".") or "value"
        return Claim(json.dumps(part, ensure_ascii=False), label, path=path, is_group=is_group)

    if len(fields := list(leaves(value))) <= MAX_CLAIMS:
        return [claim(*field) for field in fields]
    parts = list(_rows(value, ()))
    single = [claim(keys, part) for keys, part, is_row in parts if not is_row]
    rows = [(keys, part) for keys, part, is_row in parts if is_row]
    if len(single) > MAX_CLAIMS:
        single, rows = [], [(keys, part) for keys, part, _ in parts]
    return single + [
        claim(*group[0]) if len(group) == 1 else claim(group[0][0], [row for _, row in group], is_group=True)
        for group in _in_groups(rows, MAX_CLAIMS)
    ]


def call_claims(calls: Sequence[ToolCall]) -> list[Claim]:
    return [claim for call in calls for claim in json_claims(call.arguments, f"{call.name}()")]


def _rows(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any, bool]]:
    """Yields (keys, value, is_row). Each list item is one row, and dicts are split into their values."""
    if value and isinstance(value, dict):
        for key, member in value.items():
            yield from _rows(member, (*keys, key))
    elif value and isinstance(value, list):
        yield from (((*keys, place), member, True) for place, member in enumerate(value))
    else:
        yield keys, value, False


def _in_groups(items: list[Any], most: int) -> list[list[Any]]:
    size = max(1, math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
