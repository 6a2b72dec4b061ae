"""The fields of a JSON value, each with what its schema says of it and the kind of thing that it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from typing import Any

from think2.answers.structured.values import Keys, json_path
from think2.text.dates import find_dates, find_times
from think2.text.numbers import find_numbers
from think2.text.words import folded_words

MAX_FIELDS = 1000
"""How many of a reply's values are looked for in the sources."""
_LARGEST_AMOUNT = 10**15
_RATES = {"rate", "percent", "percentage", "pct"}
_LONGEST_NAME = 6
"""In words. A longer string is prose, which nobody expects to be copied."""
_MAX_BRANCHES = 50
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ID_WORDS = {"id", "ids", "uuid", "guid", "sku", "iban", "isbn", "email", "phone", "nr", "no", "ref", "reference"}
MONEY_WORDS = {
    "amount", "amounts", "price", "total", "subtotal", "cost", "fee", "refund", "balance", "payment", "tax", "vat",
    "cents", "usd", "eur", "gbp", "dollars", "due", "paid", "betrag", "preis", "montant", "prix", "importe", "precio",
}  # fmt: skip
_NUMBER = re.compile(r"[-+]?[$€£¥₹]? ?(?:0|[1-9][\d,]*)(?:[.,]\d+)? ?[%€]?")
_CODE = re.compile(r"#?(?=(?:\D*\d){3})[A-Za-z0-9][\w-]{4,}|[^@\s]+@[^@\s]+")


class Holds(StrEnum):
    nothing = "nothing"
    choice = "choice"
    id = "id"
    amount = "amount"
    number = "number"
    date = "date"
    time = "time"
    name = "name"
    prose = "prose"


def name_words(name: str) -> list[str]:
    """The words of `dueDate` or `due_date`."""
    return folded_words(_CAMEL_HUMP.sub(" ", name))


@dataclass(frozen=True, eq=False)
class Field:
    keys: Keys
    value: Any
    schema: dict[str, Any]
    required: bool

    @property
    def path(self) -> str:
        return json_path(self.keys)

    @property
    def label(self) -> str:
        """The path as a message puts it."""
        return self.path.removeprefix("$").removeprefix(".")[:200] or "The value"

    @cached_property
    def in_list(self) -> bool:
        return any(isinstance(key, int) for key in self.keys)

    @cached_property
    def expects(self) -> Holds:
        """What its name says that it should hold: a date, an id, an amount, or else a name."""
        last = "".join(name_words(self.name)[-1:])
        if last == "date" or self.schema.get("format") in ("date", "date-time"):
            return Holds.date
        if last == "number" or last in _ID_WORDS - {"email", "phone"}:
            return Holds.id
        is_amount = last in MONEY_WORDS | {"discount", "tip", "deposit"} or self.is_rate
        is_amount |= last == "shipping" and self.schema.get("type") != "object"
        return Holds.amount if is_amount and last not in ("due", "paid", "payment") else Holds.name

    @cached_property
    def is_rate(self) -> bool:
        return not _RATES.isdisjoint(name_words(self.name))

    @cached_property
    def size(self) -> Fraction | None:
        """The value of a number, with its sign, even if it is written as a string."""
        if self.holds not in (Holds.amount, Holds.number):
            return None
        if isinstance(self.value, str):
            size = next((-n.values[0] if n.negative else n.values[0] for n in find_numbers(self.value)), None)
            return size if size is not None and abs(size) < _LARGEST_AMOUNT else None
        return Fraction(str(self.value)) if abs(self.value) < _LARGEST_AMOUNT else None

    @property
    def name(self) -> str:
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "")

    @property
    def description(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def is_default(self) -> bool:
        return "default" in self.schema and self.schema["default"] == self.value

    @cached_property
    def holds(self) -> Holds:
        value, words = self.value, name_words(self.name)
        if value is None or value in ([], {}) or not str(value).strip():
            return Holds.nothing
        if isinstance(value, bool) or "enum" in self.schema or "const" in self.schema:
            return Holds.choice
        text = str(value).strip()
        if len(folded_words(text[:400])) > _LONGEST_NAME and not _CODE.fullmatch(text[:200]) and not _is_date(text):
            return Holds.prose
        if words and words[-1] in _ID_WORDS:
            return Holds.id
        if not isinstance(value, str) or _NUMBER.fullmatch(text):
            if words and (words[-1] in MONEY_WORDS or words[0] in ("amount", "price")):
                return Holds.amount
            is_code = len(text) > 4 and text.isdecimal() and (isinstance(value, str) or "number" in words[1:])
            return Holds.id if is_code else Holds.number
        if _is_date(text):
            return Holds.date
        if any(time.end - time.start == len(text) for time in find_times(text)):
            return Holds.time
        return Holds.id if _CODE.fullmatch(text) else Holds.name


def _is_date(text: str) -> bool:
    return len(text) < 40 and any(date.start == 0 and date.end > len(text) / 4 for date in find_dates(text))


def fields_of(value: Any, schema: dict[str, Any], *, with_omitted: bool = False) -> Iterator[Field]:
    """`with_omitted` adds a null for each property that the schema declares and the value leaves out."""

    def walk(value: Any, node: Any, keys: Keys, required: bool) -> Iterator[Field]:
        node = _merged(node, schema)
        if value and isinstance(value, dict):
            omitted = [name for name in node["properties"] if name not in value] if with_omitted else []
            for name, member in (value | dict.fromkeys(omitted)).items():
                part = node["properties"].get(name, node.get("additionalProperties"))
                yield from walk(member, part, (*keys, name), required and name in node["required"])
        elif value and isinstance(value, list):
            items = node["items"] if isinstance(node.get("items"), dict) else {}
            part = _merged({"description": node.get("description", "")} | items, schema)
            for position, member in enumerate(value):
                yield from walk(member, part, (*keys, position), required)
        else:
            yield Field(keys, value, node, required)

    return walk(value, schema, (), True)


def _merged(node: Any, root: dict[str, Any]) -> dict[str, Any]:
    """A schema with its `$ref` and its branches folded in. Good for reading descriptions, not for validating."""
    merged: dict[str, Any] = {}
    properties: dict[str, Any] = {}
    required: list[str] = []
    pending = [node]
    for _ in range(_MAX_BRANCHES):
        if not pending:
            break
        if not isinstance(part := pending.pop(0), dict):
            continue
        merged = part | merged
        properties = part["properties"] | properties if isinstance(part.get("properties"), dict) else properties
        required += part["required"] if isinstance(part.get("required"), list) else []
        if str(part.get("$ref")).startswith("#"):
            target: Any = root
            for key in part["$ref"].split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            pending.append(target)
        for keyword in ("allOf", "anyOf", "oneOf"):
            pending += part[keyword] if isinstance(part.get(keyword), list) else []
    kept = {key: part for key, part in merged.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}
    return kept | {"properties": properties, "required": required}
