"""JSON, field by field: whether the sources hold each value, and whether the amounts add up."""

import asyncio
import re
from itertools import islice

from think2.answers.structured.fields import MAX_FIELDS, fields_of
from think2.answers.structured.grading import read_json
from think2.answers.structured.lookup import Support
from think2.answers.structured.rows import Coverage
from think2.answers.structured.support import Document, FieldSupport
from think2.answers.structured.totals import Sum, sums
from think2.answers.structured.values import json_path, parse, shown
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.evidence import USUAL_SCORE
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.workspace import Workspace

_SAID = {
    Support.supported: "which the sources give for it",
    Support.contradicted: "but the sources say",
    Support.absent: "which is not in the sources",
    Support.elsewhere: "which is in the sources or follows from them, but nothing there ties it to this field",
    Support.unknown: "which the words of the sources neither confirm nor contradict",
    Support.empty: "and no value for it was found in the sources",
}
_OF_LIST = {
    "whole": "has every row that the sources have",
    "unknown": "may be incomplete: the sources do not show where the list ends",
    "lacks": "lacks the row",
    "repeats": "repeats a row that the sources have once:",
}
_FAULTS = (Support.contradicted, Support.absent)
_FOUND = (Support.supported, Support.elsewhere, Support.contradicted)
_FAULT_SCORE = -2.0
_ONLY_JSON = re.compile(r"\s*(?:```(?:json)?\s*)?[{\[].*[}\]]\s*(?:```\s*)?", re.DOTALL)


class Fields:
    name = "field"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        if attempt.reading is not None:
            return attempt.reading.canonical is not None and not attempt.reading.faults
        # Many applications ask for JSON in words alone.
        is_reply = attempt.is_reply and not attempt.tool_calls and query.kind == "text"
        return is_reply and bool(_ONLY_JSON.fullmatch(attempt.text))

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        if attempt.reading is not None:
            return await asyncio.to_thread(_findings, query, attempt.reading.value)
        written = (
            await asyncio.to_thread(read_json, attempt.text) if context.strategy not in ("plain", "watch") else None
        )
        return await asyncio.to_thread(_findings, query, parse(written)) if written else []


def _findings(query: Query, value: object) -> list[Finding]:
    schema = query.schema.json_schema if query.schema else {}
    fields = list(islice(fields_of(value, schema, with_omitted=True), MAX_FIELDS + 1))
    is_whole, fields = len(fields) <= MAX_FIELDS, fields[:MAX_FIELDS]
    # What is to be extracted may be a line or two in the request, too short to count as a source.
    document = Document([*query.source_texts, query.request_text])
    checked, lists = document.check(fields)
    if query.has_media or not (query.source_texts or _is_extraction(query, document, checked)):
        checked, lists = [], []
    supported = {each.field.keys for each in checked if each.support is Support.supported}
    totals = list(sums(fields, document.adjustments if checked else ())) if is_whole else []
    is_confirmed = (
        is_whole and bool(supported) and all(e.support in (Support.supported, Support.empty) for e in checked)
    )
    is_confirmed &= all(total.holds for total in totals) and all(each.verdict == "whole" for each in lists)

    found = [_of_field(each, is_confirmed, len(supported) / len(checked) ** 2) for each in checked]
    adds_up = all(total.holds for total in totals)
    found += [_of_list(each, adds_up) for each in lists if is_whole]
    found += [_of_sum(total, total.field.keys in supported, bool(checked)) for total in totals]
    if not is_whole:
        found.append(Finding.skipped(f"Only the first {MAX_FIELDS:,} fields were read."))
    return found


def _is_extraction(query: Query, document: Document, checked: list[FieldSupport]) -> bool:
    """JSON that the model is to recall, make up or work out owes nothing to the words of the request."""
    if query.kind != "text" and not document.has_labels:
        return False
    found = sum(each.support in _FOUND for each in checked)
    absent = sum(each.support is Support.absent for each in checked)
    return document.has_labels or (found >= max(absent, 1) and (found > 1 or not absent))


def _of_field(checked: FieldSupport, is_confirmed: bool, share: float) -> Finding:
    field, support = checked.field, checked.support
    quoted = f' "{checked.quote}"' if support is Support.contradicted else ""
    is_fault = support in _FAULTS
    return Finding(
        passed=not is_fault,
        message=f"{field.label} is {shown(field.value)}, {_SAID[support]}{quoted}.",
        path=field.path,
        quote=checked.quote,
        strength="suspicion" if is_fault else "evidence" if is_confirmed and support is Support.supported else "hint",
        score=_FAULT_SCORE if is_fault else USUAL_SCORE * share * (support is Support.supported),
    )


def _of_list(coverage: Coverage, adds_up: bool) -> Finding:
    path, quote = json_path(coverage.keys), coverage.quote and coverage.quote[:200]
    quoted = f' "{quote}"' if quote else ""
    # The request may ask for only some of the rows, so a missing one is no fault by itself.
    is_fault = coverage.verdict == "repeats" or (coverage.verdict == "lacks" and not adds_up)
    return Finding(
        check="rows",
        passed=quote is None,
        message=f"{path[1:].removeprefix('.')[:200] or 'The list'} {_OF_LIST[coverage.verdict]}{quoted}.",
        path=path,
        quote=quote,
        strength="suspicion" if is_fault else "hint",
        score=_FAULT_SCORE if is_fault else _FAULT_SCORE / 2 * bool(quote),
    )


def _of_sum(total: Sum, is_stated: bool, has_document: bool) -> Finding:
    field, expected = total.field, f"{float(total.expected):.2f}"
    if total.holds:
        return Finding(check="sums", passed=True, message=f"{field.label} adds up.", path=field.path, score=0)
    message = f"{field.label} is {shown(field.value)}, but {total.terms} is {expected}."
    # A total that the document states may take in a charge of a kind that is not known here.
    is_fault = total.of_lines or not is_stated
    if total.of_lines and has_document:
        message += " A line may be missing."
    return Finding(
        check="sums",
        passed=False,
        message=message,
        path=field.path,
        strength="suspicion" if is_fault else "hint",
        score=_FAULT_SCORE if is_fault else _FAULT_SCORE / 2,
    )
