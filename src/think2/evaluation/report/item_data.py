"""The items and their traces, packed for the page's browser.

The page holds one index, which it unpacks on opening, and many chunks, which it unpacks when an item is opened.
Each is JSON, gzipped, in base64; `static/items.js` reads them. Keys that end in `html` hold
the output of `think2.markup`; all else is text.
"""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from think2.answers import Outcome
from think2.answers.phases import PhaseStream
from think2.evaluation.items import Item
from think2.evaluation.report.joint import question_keys
from think2.evaluation.report.summary import arm, tasks_of
from think2.evaluation.report.types import Comparison, Joint, Report, RunReport
from think2.evaluation.report.wording import corrected_p, gap_ends, points
from think2.evaluation.runs.records import GUESS, Score, Stored
from think2.evaluation.runs.store import reading
from think2.markup import to_html
from think2.models.base import message_text
from think2.reasoning.records.events import Call
from think2.reasoning.records.trace import Trace

MAX_PACKED_BYTES = 200 * 2**20
"""Of the traces on a page. Items past it are listed without theirs."""
MAX_TEXT = 200_000
MAX_FORMATTED = 20_000_000
"""Characters of questions and replies that are read as Markdown and TeX. Later ones are shown as they were written."""
MAX_FORMATTED_THINKING = 5_000_000
_CHUNK_CHARS = 400_000
_INDEXED_CHARS = 300


def packed_items(report: Report, folders: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Yield the id and the content of each block, the index last. One chunk is in memory at a time."""
    arms = [arm(report, run, name) for run in report.runs for name in run.strategies]
    numbers = {name: number for number, name in enumerate(arms)}
    shown_as = {(run.label, task.name): name for name, found in tasks_of(report).items() for run, task in found}
    entries: dict[tuple[str, object], dict[str, Any]] = {}
    chunks, html = _Chunks(), _Formatter()
    for run, folder in zip(report.runs, folders, strict=True):
        with reading(folder) as store:
            keys = {task.name: question_keys(store, task.name) for task in run.tasks}
            # A run that is being written may have gained a task or a strategy since the report was built.
            known = (each for each in store.results() if each.task in keys and each.strategy in run.strategies)
            for _, group in groupby(known if run.strategies else (), key=lambda each: each.key):
                results = {numbers[arm(report, run, each.strategy)]: each for each in group}
                first = next(iter(results.values()))
                task = shown_as[run.label, first.task]
                entry = entries.setdefault((task, keys[first.task][first.item.id]), _entry(task, first.item, html))
                entry["results"] += [(number, *_summary(each.score)) for number, each in results.items()]
                if chunks.size < MAX_PACKED_BYTES:
                    traces = {number: _result(each, html) for number, each in results.items()}
                    entry["places"].append(chunks.add({"item": _item(first.item, html), "results": traces}))
                    yield from chunks.flush(above=_CHUNK_CHARS)
    yield from chunks.flush(above=0)
    tests = [
        (task, numbers[a], numbers[b], gap_ends(each), bounds, corrected_p(each), each.significant, each.guessed)
        for task, a, b, each in _comparisons(report)
        for bounds in [(points(each.low), points(each.high))]
    ]
    index = {"arms": arms, "items": list(entries.values()), "tests": tests, "advised": _advised(report)}
    yield "index", _pack(_dump(index))


def _advised(report: Report) -> dict[str, str]:
    """What Compare opens on: the winner that the first advice names, if any, and its strongest rival."""
    of: Joint | RunReport = report.joint or report.runs[0]
    first = of.overall or (of.tasks[0] if of.tasks else None)
    if first is None or first.advice.verdict != "best" or (choice := first.advice.strategy) is None:
        return {}
    gaps = {each.candidate: each.gap for each in first.comparisons if each.baseline == choice}
    gaps |= {each.baseline: -each.gap for each in first.comparisons if each.candidate == choice}
    task = "" if of.overall else of.tasks[0].name
    return {"task": task, "arm": choice, "against": max(gaps, key=gaps.__getitem__)}


def _comparisons(report: Report) -> Iterator[tuple[str, str, str, Comparison]]:
    """By task, which is empty for all of them. The page takes the first for a pair, so a run's own come first."""
    families = [("", run, run.overall.comparisons) for run in report.runs if run.overall]
    families += [(name, run, task.comparisons) for name, found in tasks_of(report).items() for run, task in found]
    for name, run, family in families:
        yield from ((name, arm(report, run, each.baseline), arm(report, run, each.candidate), each) for each in family)
    if joint := report.joint:
        for name, of in [("", joint.overall), *((task.name, task) for task in joint.tasks)]:
            yield from ((name, each.baseline, each.candidate, each) for each in (of.comparisons if of else ()))


class _Formatter:
    """Formatting is most of the time that a page takes. Thinking, the bulk of a run, has an allowance of its own."""

    def __init__(self) -> None:
        self._left = {False: MAX_FORMATTED, True: MAX_FORMATTED_THINKING}
        self._cached = lru_cache(maxsize=64)(self._format)  # routed strategies reuse the replies of the others

    def __call__(self, text: str | None, *, thinking: bool = False) -> str:
        return self._cached(_clip(text.strip()), thinking) if text and text.strip() else ""

    def _format(self, text: str, thinking: bool) -> str:
        self._left[thinking] -= len(text)
        return to_html(text, verbatim=self._left[thinking] < 0)

    def value(self, text: str | None, kind: str) -> str:
        if text and kind == "math" and len(text) < 1000 and "$" not in text and {*text} & {*"\\^"}:
            return self(f"\\({text}\\)")
        return self.code(text) if kind in ("code", "literal") else to_html(_clip(text), verbatim=True) if text else ""

    def code(self, text: str | None) -> str:
        return f"<pre>{to_html(_clip(text), verbatim=True)}</pre>" if text else ""


class _Chunks:
    def __init__(self) -> None:
        self.size = 0
        self._number = 0
        self._held: list[str] = []
        self._chars = 0

    def add(self, value: object) -> tuple[int, int]:
        self._held.append(_dump(value))
        self._chars += len(self._held[-1])
        return self._number, len(self._held) - 1

    def flush(self, above: int) -> Iterator[tuple[str, str]]:
        if self._chars > above:
            packed = _pack(f"[{','.join(self._held)}]")
            yield f"chunk-{self._number}", packed
            self.size += len(packed)
            self._number, self._held, self._chars = self._number + 1, [], 0


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _pack(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()


def _clip(text: str) -> str:
    if len(text) <= MAX_TEXT + 100:  # room for the note, so that no text is clipped twice
        return text
    half = MAX_TEXT // 2
    return f"{text[:half]}\n[{len(text) - MAX_TEXT:,} characters left out; think2 export has them]\n{text[-half:]}"


def _summary(score: Score) -> tuple[str, int, int, float | None]:
    """The second is enough to tell whether answers differ. Right answers are the same, however they are written."""
    answer = 1 if score.outcome is Outcome.correct else zlib.crc32((score.value or "").encode(errors="replace"))
    outcome = "guessed" if score.graded_by == GUESS else score.outcome
    return outcome, answer, score.prompt_tokens + score.completion_tokens, score.cost


def _entry(task: str, item: Item, html: _Formatter) -> dict[str, Any]:
    query = item.query
    question = " ".join([query.user_message, *(text for text in query.fields.values() if text not in query.question)])
    line = " ".join(re.sub(r"```\w*", " ", question[:_INDEXED_CHARS]).split()) + "…" * (len(question) > _INDEXED_CHARS)
    line = line.replace("$$", "$").replace("\\[", "\\(").replace("\\]", "\\)")
    preview = to_html(line, verbatim=True) if query.kind in ("code", "literal") else html(line)
    return {"task": task, "id": item.id, "html": preview, "results": [], "places": []}


def _item(item: Item, html: _Formatter) -> dict[str, Any]:
    query = item.query
    options = "\n".join(f"{chr(65 + at)}. {option}" for at, option in enumerate(query.options))
    fields = {name.replace("_", " "): text for name, text in query.fields.items() if text not in query.question}
    parts = [
        *((message["role"], html(message_text(message))) for message in query.messages[:-1]),
        ("Question", html.code(query.question) if query.kind == "literal" else html(query.question)),
        *((name, html.code(text)) for name, text in fields.items()),
        ("Options", html(options)),
        ("Tests shown", html.code(query.tests)),
        ("Gold", "".join(html.value(text, query.kind) for text in item.gold)),
        ("Known to be false", "".join(map(html, item.false_answers))),
    ]
    return {
        "question": _clip(query.user_message),
        "parts": [{"title": title, "html": text} for title, text in parts if text],
    }


def _result(stored: Stored, html: _Formatter) -> dict[str, Any]:
    score = {name: value for name, value in stored.score._asdict().items() if value is not None and value is not False}
    score |= {name: _clip(score[name]) for name in ("value", "previous", "error") if name in score}
    score["value_html"] = html.value(stored.score.value, stored.item.query.kind)
    if (answer := stored.answer) is None:
        return score
    reply = [{"phase": phase, "html": html(text)} for phase, text in _phased(_clip(answer.text))]
    thinking = html(answer.trace.thinking, thinking=True)
    return score | _trace(answer.trace) | {"reply": reply, "thinking_html": thinking, "calibrated": answer.calibrated}


def _trace(trace: Trace) -> dict[str, Any]:
    return {
        "routes": [(each.call, each.name, each.reason) for each in trace.routes],
        "findings": [(each.call, each.check, each.passed, _clip(each.message)) for each in trace.findings],
        "revisions": [(each.call, each.by, each.before, each.after, each.reason) for each in trace.revisions],
        "steps": [_call(call) for call in trace.calls],
        "conclusion": trace.conclusion,
    }


def _call(call: Call) -> dict[str, Any]:
    return {
        "index": call.index,
        "purpose": call.purpose,
        "model": call.model,
        "messages": [(message.get("role"), _clip(message_text(message))) for message in call.messages],
        "settings": ", ".join(f"{name} {value}" for name, value in call.settings.items() if value is not None),
        "thinking": _clip(call.thinking),
        "text": _clip(call.text),
        "probes": "\n".join(_clip(probe.summary) for probe in call.probes),
        "finish": call.finish_reason,
        "tokens": (call.prompt_tokens, call.completion_tokens),
        "seconds": round(call.seconds, 2),
    }


def _phased(text: str) -> list[tuple[str | None, str]]:
    """The whole reply, in runs of one phase. The page writes the headings itself."""
    stream = PhaseStream()
    return [
        (phase, "".join(piece for piece, _, is_heading in pieces if not is_heading))
        for phase, pieces in groupby(stream.feed(text) + stream.flush(), key=lambda piece: piece[1])
    ]
