"""Which column of a log, or which path into one, plays which role."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from think2.errors import UsageError
from think2.evaluation.files.columns import ROLES, Columns, Layout, fold, leads_into
from think2.evaluation.files.logs.exports import EXPORTS, MODEL_CALLS, OTHER_STEPS, WRAPPERS
from think2.evaluation.files.paths import at, decoded, is_empty, unquoted, walk
from think2.evaluation.files.transcripts import is_reply, is_request

_SYNONYMS = {
    "messages": "request request_body history chat_history transcript contents",
    "question": "user_input user_message user_query content message text user",
    # Beside one of the earlier names, a column called `answer` is the gold.
    "answer": "response response_body reply output completion model_answer actual_output generated_answer prediction "
    "assistant assistant_message assistant_response bot_response model_output model_response answer outputs summary",
    "sources": "sources contexts context retrieved_contexts retrieval_context documents document docs chunks "
    "passages passage knowledge source_documents retrieved_chunks retrieved_documents retrieved_docs source input",
    "id": "request_id custom_id trace_id message_id",
    "system": "instructions",
    "tests": "",
    "chat": "conversation_id chat_id session_id thread_id",
    "speaker": "role speaker sender",
    "tools": "tools functions",
    "tool_calls": "tool_calls",
    "schema": "schema json_schema",
    "label": "label correct is_correct supported faithful grounded",
    "hallucinated": "hallucinated is_hallucinated hallucination wrong is_wrong",
}
LOG_ROLES = {role: (*ROLES.get(role, ()), *map(fold, names.split())) for role, names in _SYNONYMS.items()}
LOG_ROLES |= {"answer": tuple(map(fold, _SYNONYMS["answer"].split()))}
_CHAT_IDS = ("chat", "conversation", "session", "thread")
_ASKED = {"question", "messages"}


def has_a_row_a_message(roles: Mapping[str, Any]) -> bool:
    return "speaker" in roles and not roles.keys() & {"answer", "messages"}


class LogColumns(Columns):
    """A row's values also hold its `cells`, and `origins`: the header or the path that gave each value."""

    def __init__(self, named: Mapping[str, str]) -> None:
        super().__init__(named, LOG_ROLES)
        self._has_model_calls = self._has_gold = False

    def observe(self, cells: Mapping[Any, Any]) -> None:
        super().observe(cells)
        layout = self.layout(cells)
        if "answer" in layout.headers and "answer" in map(fold, layout.unused):
            self._has_gold = True
        if "operation" in layout.export_paths and not (self._has_model_calls or layout.repeated):
            values = self.pick(cells)
            self._has_model_calls = _operation(values) in MODEL_CALLS and not is_empty(values.get("answer"))

    def is_other_step(self, values: Mapping[str, Any]) -> bool:
        """True for a step of a trace that holds no answer of a model's, or only repeats one."""
        operation = _operation(values)
        return operation.endswith(OTHER_STEPS) or (self._has_model_calls and operation.endswith(WRAPPERS))

    def pick(self, cells: Mapping[Any, Any]) -> dict[str, Any]:
        layout, values = self.layout(cells), super().pick(cells)
        origins = dict(layout.headers)
        if self._has_gold and "answer" not in self.named and fold(origins.get("answer")) == "answer":
            values["answer"] = None  # a failed request, with only its gold
        for role, paths in layout.export_paths.items():
            if role == "question" and is_request(values.get(role)):
                continue
            tried = ((path, at(cells, path)) for path in paths)
            if found := next((pair for pair in tried if not is_empty(pair[1])), None):
                origins[role], values[role] = found
                if role == "messages" and "question" not in layout.export_paths:
                    values.pop("question", None)
            elif role == "answer" and any(leads_into(path, origins.get(role)) for path in paths):
                # An export's own envelope with nothing in it is a failed request.
                is_envelope = is_empty(values[role]) or isinstance(decoded(values[role]), dict)
                values[role] = None if is_envelope else values[role]
        # Langfuse may write each input and output as JSON, so that plain text has quotes and escapes.
        asked = values.get("question")
        is_encoded = isinstance(asked, str) and (unquoted(asked) is not asked or is_request(asked))
        if is_encoded and (fold(origins.get("question")), fold(origins.get("answer"))) == ("input", "output"):
            values["question"], values["answer"] = unquoted(asked), unquoted(values["answer"])
        if "messages" in values and fold(origins.get("question")) == "user":
            values.pop("question", None)  # it is the user's id
        chat = decoded(values.get("messages"))
        is_text = isinstance(chat, str) and not chat.lstrip().startswith(("[", "{"))
        if (is_text or isinstance(chat, dict)) and not (values.get("question") or is_empty(chat) or is_request(chat)):
            values["question"], origins["question"] = values.pop("messages"), origins.pop("messages")
        return values | {"origins": origins, "cells": cells}

    def candidates(self, role: str) -> list[tuple[str, Any]]:
        found = super().candidates(role)
        if role != "answer":
            replies = [path for path, value in found if is_reply(value)]
            found = [pair for pair in found if not any(f"{pair[0]}.".startswith(f"{reply}.") for reply in replies)]
        return found

    def fits(self, role: str, path: str, value: Any) -> bool:
        is_whole = is_reply(value) if role == "answer" else role in _ASKED and is_request(value)
        return is_whole or super().fits(role, path, value)

    def no_question(self, label: str, headers: Iterable[Any], hint: str = "") -> UsageError:
        asked = (value for path, value in self.candidates("question") if self.fits("question", path, value))
        if any(is_reply(value) for _, value in walk([self.first_row])) and not any(asked):
            return UsageError(
                f"{label} holds answers but no questions. Put each request in the row of its answer, in a column "
                "'request'. For a batch's output, join it with the batch's input on 'custom_id'. "
                "If a column does hold the questions, name it with --column question=HEADER."
            )
        return super().no_question(label, headers, hint)

    def _match(self, headers: tuple[Any, ...]) -> Layout:
        layout = super()._match(headers)
        roles = dict(layout.headers)
        if roles.keys() >= {"speaker", "question"} and not roles.keys() & {"answer", "chat"}:
            chat = next((header for header in headers if fold(header) in _CHAT_IDS), None)
            if chat is not None and chat not in self.named.values():
                roles = {role: header for role, header in roles.items() if header != chat} | {"chat": chat}
        paths = self._export_paths(headers, layout.unused)
        for role in {"question", "answer"} & roles.keys() & paths.keys():
            # A column of the user's own outranks the export's, unless it may be the gold.
            if fold(roles[role]) != "answer" and not any(leads_into(path, roles[role]) for path in paths[role]):
                del paths[role]
        read = {*roles.values(), *(h for h in headers for each in paths.values() for p in each if leads_into(p, h))}
        unused = tuple(header for header in layout.unused if header not in read)
        return replace(layout, headers=roles, export_paths=paths, unused=unused)

    def _export_paths(self, headers: tuple[Any, ...], unused: tuple[Any, ...]) -> dict[str, list[str]]:
        """Those of the first export that fits, for the roles that the user has not named."""
        settled = self.named.keys() | (_ASKED if self.named.keys() & _ASKED else set())
        present = set(map(fold, headers))
        for export in EXPORTS.values():
            if present.issuperset(map(fold, export.headers.split())):
                roots = headers if export.headers else unused
                paths = {
                    role: [path for path in listed.split() if any(leads_into(path, root) for root in roots)]
                    for role, listed in export.paths.items()
                }
                if export.headers or paths["messages"] or paths["answer"]:
                    return {role: usable for role, usable in paths.items() if usable and role not in settled}
        return {}


def _operation(values: Mapping[str, Any]) -> str:
    return str(values.get("operation") or "").lower()
