"""A run's results as rows, for other tools."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from think2.errors import UsageError
from think2.evaluation.runs.store import is_check_run, is_recording, reading
from think2.settings import suggest

_USAGE = ("prompt_tokens", "completion_tokens", "calls", "seconds", "cost")
_CSV_COLUMNS = (
    *("task", "id", "model", "strategy", "outcome", "value", "gold", "status", "confidence"),
    *_USAGE,
    *("text", "question", "error", "graded_by"),
)
_LOG_COLUMNS = ("id", "status", "confidence", "label", "question", "text", "tool_calls", "faults", *_USAGE, "error")
_RECORDING_COLUMNS = ("id", "time", "model", *_LOG_COLUMNS[1:-1], "gold", "note")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
MAX_CELL_CHARS = 32_000  # a spreadsheet spills a longer cell into the next row


def rows(folder: Path, *, traces: bool = False) -> Iterator[dict[str, Any]]:
    with reading(folder) as store:
        model = store.get("settings", {}).get("model")
        for stored in store.results():
            score, answer, gold = stored.score, stored.answer, stored.item.gold
            row = {
                "task": stored.task,
                "id": stored.item.id,
                "model": answer.model if answer else model,
                "strategy": stored.strategy,
                "outcome": score.outcome,
                "value": score.value,
                "gold": list(gold) if len(gold) > 1 else gold[0] if gold else None,
                "status": score.status,
                "confidence": score.confidence,
                "usage": {name: getattr(score, name) for name in _USAGE},
                "text": answer.text if answer else "",
                "question": stored.item.query.user_message,
                "error": score.error,
                "graded_by": score.graded_by,
            }
            if stored.time is not None:
                row["time"] = datetime.fromtimestamp(stored.time, UTC).isoformat(timespec="milliseconds")
            if (judged := stored.item.reply) or stored.time is not None:
                row["label"], row["note"] = stored.item.label, stored.feedback.note if stored.feedback else None
                row["tool_calls"] = list(judged["tool_calls"] if judged else answer.tool_calls if answer else ())
                row["findings"] = [each.model_dump(mode="json") for each in answer.findings] if answer else []
            yield row | {"trace": answer.trace.model_dump(mode="json") if answer else None} if traces else row


def stored_strategies(folder: Path, names: Iterable[str]) -> set[str]:
    with reading(folder) as store:
        known = store.strategies()
    wanted = {"dual:brown" if name == "dual" else name for name in names}
    for name in wanted - known.keys():
        raise UsageError(f"The run {folder} has no strategy {name!r}. {suggest(name, known)}")
    return wanted


def write_csv(results: Iterable[dict[str, Any]], out: TextIO, folder: Path) -> None:
    """The columns depend on the kind of run in `folder`."""
    columns = _RECORDING_COLUMNS if is_recording(folder) else _LOG_COLUMNS if is_check_run(folder) else _CSV_COLUMNS
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for row in results:
        flat = row | row["usage"]
        flat["faults"] = "\n".join(each["message"] for each in row.get("findings", ()) if not each["passed"])
        writer.writerow([spreadsheet_cell(flat[column]) for column in columns])


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, list):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = _CONTROL.sub("\ufffd", value if len(value) <= MAX_CELL_CHARS else f"{value[:MAX_CELL_CHARS]} [cut]")
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{text}" if is_formula and not _PLAIN_NUMBER.fullmatch(text) else text
