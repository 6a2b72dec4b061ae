"""Tells JSON that a model wrote from JSON that a program put around the model's text."""

import logging
import re
from typing import Any

from think2.errors import UsageError
from think2.evaluation.files.columns import column_flag, fold
from think2.evaluation.files.logs.columns import LOG_ROLES, LogColumns
from think2.evaluation.files.paths import decoded, is_empty, walk
from think2.evaluation.files.records import RowError, show
from think2.evaluation.files.transcripts import is_request, is_response

log = logging.getLogger("think2")

_PROSE_KEYS = {
    "question": {*LOG_ROLES["question"], "args", "raw", "value"},
    "answer": {*LOG_ROLES["answer"], "result", "text", "content", "message", "generatedtext", "value", "data", "body"},
}
_CHAT_AS_JSON = re.compile(r"""\s*"?[\[{].{0,300}?["'](?:role|choices|messages)\\*["']\s*:\s*\\*["'\[]""", re.DOTALL)


class Envelopes:
    """Call `check` on every row, and then `finish`."""

    def __init__(self, columns: LogColumns, label: str, *, is_json_wanted: bool) -> None:
        self._columns, self._label, self._is_json_wanted = columns, label, is_json_wanted
        self._has_text: set[str] = set()
        """The roles that are plain text in some row. An envelope would be around every row's."""
        self._refusals: dict[str, str] = {}
        self._warnings: dict[str, str] = {}

    def check(self, values: dict[str, Any], place: str) -> None:
        for role, is_understood in (("question", is_request), ("answer", is_response)):
            if is_empty(cell := values.get(role)) or is_understood(value := decoded(cell)):
                continue
            if isinstance(value, dict) or (
                isinstance(value, list) and any(isinstance(v, str | dict | list) for v in value)
            ):
                self._check_json(role, value, values, place)
            elif isinstance(value, str) and _CHAT_AS_JSON.match(value) and value.rstrip()[-1] not in "]}":
                raise RowError(f"the {role} {show(value)} is a chat in JSON that is cut off. Export it whole.")
            else:
                self._has_text.add(role)

    def finish(self) -> None:
        if refusals := [text for role, text in self._refusals.items() if role not in self._has_text]:
            raise UsageError("\n".join(refusals))
        for warning in self._warnings.values():
            log.warning("%s", warning)

    def _check_json(self, role: str, value: Any, values: dict[str, Any], place: str) -> None:
        origin = values["origins"][role]
        asked = ascii([values.get(each) for each in ("messages", "question", "system")]).lower()
        if role == "answer" and (self._is_json_wanted or not is_empty(values.get("schema")) or "json_schema" in asked):
            return
        inside = list(walk(value))
        if chat := next((p for p, each in inside if (is_response if role == "answer" else is_request)(each)), None):
            raise RowError(f"the {role} is inside {show(value)}. Read it with {column_flag(role, f'{origin}.{chat}')}")
        texts = {path: each for path, each in inside if isinstance(each, str)}
        keyed = [path for path, text in texts.items() if _last_key(path) in _PROSE_KEYS[role] and " " in text.strip()]
        path = next(iter(keyed), None) or max(texts, key=lambda path: len(texts[path]), default="KEY")
        found, flag = f"{self._label}, {place}: the {role} {show(value)} is JSON", column_flag(role, f"{origin}.{path}")
        if role == "answer":
            is_meant, otherwise = "json" in asked, "If the model wrote this JSON itself, pass --kind json."
        else:
            is_meant = role in self._columns.named
            otherwise = f"If the model was sent this JSON itself, pass {column_flag(role, origin)}."
        if keyed and not is_meant:
            self._refusals.setdefault(role, f"{found} around a text. Read the text with {flag}\n{otherwise}")
        self._warnings.setdefault(role, f"{found}, and is taken as written. For only a text inside it, pass {flag}")


def _last_key(path: str) -> str:
    return next((key for key in map(fold, reversed(path.split("."))) if not key.isdigit()), "")
