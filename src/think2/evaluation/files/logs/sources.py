"""Finds the documents of a log's row, and says when another place may hold them."""

import re
from collections import Counter
from typing import Any

from think2.evaluation.files.columns import column_flag, fold, leads_into
from think2.evaluation.files.logs.columns import LOG_ROLES
from think2.evaluation.files.paths import at, decoded, is_empty, strings
from think2.evaluation.files.records import show
from think2.evaluation.files.transcripts import is_request, is_response
from think2.evaluation.files.values import is_prose, json_text

_MAX_NOTES = 10
_ADDRESS = re.compile(r"[A-Za-z/.][!-~]*")
_KEYS = set(LOG_ROLES["sources"]) - {"source", "input"}
_DOCUMENT_TEXTS = ("page_content", "pageContent", "text", "content", "kwargs.page_content", "document.content")


class Sources:
    """Call `read` on every row that is checked, and then `warnings`."""

    def __init__(self, *, is_named: bool) -> None:
        self._is_named = is_named
        self._notes: dict[tuple[str, str], str] = {}
        """The first warning for each path and the header that it suggests."""
        self._plain: set[str] = set()
        """The columns that hold a document in some row."""

    def read(self, values: dict[str, Any], place: str) -> list[str]:
        origin, value = values["origins"].get("sources", ""), decoded(values.get("sources"))
        texts = self._texts(values.get("sources"), place)
        if self._is_named:
            return texts
        named, unseen = _other_texts(values)
        is_object = bool(texts) and isinstance(value, dict) and _document(value) is value
        if not is_object and any(map(is_prose, texts)):
            self._plain.add(origin)
        elif named:
            texts = self._texts(at(values["cells"], origin := named.most_common()[0][0]), place)
        elif is_object and not any(is_prose(text) for _, text in strings(value)):
            texts = []
            self._note(origin, f"{show(value)} holds no document, so it is left out ({place}). To use it", origin)
        if texts:
            self._note(origin, f"the sources are read from {show(origin)} ({place}: {show(texts[0])}). For none", "")
        for path, size in unseen.most_common(1):
            if size > sum(map(len, texts)) and not (texts and leads_into(path, origin)):
                self._note(path, f"the text in {show(path)} is not used ({place}). If it is the documents", path)
        return texts

    def warnings(self) -> list[str]:
        return [note for (path, header), note in self._notes.items() if header or path not in self._plain]

    def _note(self, path: str, what: str, header: str) -> None:
        if len(self._notes) < _MAX_NOTES:
            self._notes.setdefault((path, header), f"{what}, pass {column_flag('sources', header)}")

    def _texts(self, cell: Any, place: str) -> list[str]:
        # Text in brackets is a list of sources only if it spells a list of texts or of documents.
        value = decoded(cell)
        is_list = isinstance(value, list) and all(isinstance(entry, str | dict | None) for entry in value)
        entries = value if is_list else [value if isinstance(value, dict) else cell]
        texts = [json_text(_document(entry), "sources") for entry in entries if not is_empty(entry)]
        for address in filter(_ADDRESS.fullmatch, texts):
            note = f"a source must be the text itself, so names and links are left out ({place}: {show(address)})."
            self._notes.setdefault(("", ""), note)
        return [text for text in texts if text and not _ADDRESS.fullmatch(text)]


def _other_texts(values: dict[str, Any]) -> tuple[Counter[str], Counter[str]]:
    """How much text is under each key that is named like sources, and at each path that no other role has read."""
    read = {path: values.get(role) for role, path in values["origins"].items() if role != "sources"}
    # A request or a response may have documents beside its messages. Any other value was read whole.
    whole = [path for path, value in read.items() if not (is_request(value) or is_response(value))]
    seen = "\0".join(text for _, text in strings(read))
    named, unseen = Counter[str](), Counter[str]()
    for path, text in strings(values["cells"]):
        holder = path.partition(".*")[0]
        is_source = fold(holder.rpartition(".")[2]) in _KEYS and not any(leads_into(path, each) for each in whole)
        if is_source and is_prose(text):
            named[holder] += len(text)
        if (is_prose(text) or (is_source and not _ADDRESS.fullmatch(text))) and text not in seen:
            unseen[path.removesuffix(".*")] += len(text)
    return named, unseen


def _document(entry: Any) -> Any:
    found = (at(entry, path) for path in (_DOCUMENT_TEXTS if isinstance(entry, dict) else ()))
    return next((text for text in found if isinstance(text, str)), entry)
