"""A log's report in the terminal and as a page: the least trusted answers first, with the doubted words marked."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from think2 import markup
from think2.answers.structured import ToolCall
from think2.evaluation.report.layout import Cell, Notes, Row, Table
from think2.evaluation.report.log_report import LogReport, doubts
from think2.evaluation.report.page import write_page
from think2.evaluation.report.terminal import print_parts
from think2.evaluation.report.wording import counted, percent, plain
from think2.evaluation.runs.records import Stored
from think2.models.base import message_text
from think2.reasoning.policy.verdict import TRUSTED
from think2.reasoning.records.events import Finding
from think2.reasoning.records.trace import Answer

if TYPE_CHECKING:
    from think2.evaluation.fitting.labels import LabelFit

_PRINTED_FAULTS = 2
_WIDTH = 110
_AROUND_SPAN = 40
_PAGE_CONTEXT_CHARS = 6000
_PAGE_TEXTS = 12


def print_log_report(report: LogReport, console: Console, *, listed: int) -> None:
    print_parts([report.verdicts(), report.against_labels(), report.warnings()], console)
    console.print(Text("\nLeast trusted first", "bold underline"))
    for stored, answer in report.least_trusted[:listed]:
        console.print(Text.assemble((plain(stored.item.id), "bold"), "  ", " · ".join(_facts(stored, answer))))
        found = doubts(answer)
        lines = [Text(f"Q: {_one_line(_question(stored), 150)}", "dim")]
        if not any(finding.span for finding in found):
            lines.append(Text(f"A: {_one_line(' '.join([answer.text, *_calls(answer)]), 200)}"))
        for finding in found[:_PRINTED_FAULTS]:
            if finding.span:
                lines.append(_excerpt(answer.text, *finding.span))
            lines.append(Text(_one_line(_reason(finding), 220), "yellow"))
            if finding.quote and finding.headline:
                lines.append(Text(f"Source: {_one_line(finding.quote, 150)}", "dim"))
        if len(found) > _PRINTED_FAULTS:
            lines.append(Text(f"and {len(found) - _PRINTED_FAULTS} more", "dim"))
        for line in lines:
            for number, piece in enumerate(line.wrap(console, max(min(console.width, _WIDTH) - 4, 1))):
                piece.rstrip()
                console.print(Text("    " if number else "  ") + piece)
        console.print()


def print_label_fit(fit: "LabelFit", console: Console) -> None:
    held = fit.profile.held_out
    assert held is not None
    entries = [
        ("Calibration error", f"{held.ece:.3f}, from {fit.ece_before:.3f}"),
        ("AUROC", f"{held.auroc:.3f}, from {fit.auroc_before:.3f}"),
    ]
    rows = [
        Row(Cell(percent(b.confidence)), [Cell(percent(b.accuracy)), Cell(f"{b.count:,}")]) for b in fit.reliability
    ]
    note = f"With this profile, an answer is doubtful below a confidence of {TRUSTED:.0%}."
    title = f"On {counted(held.questions, 'labelled answer')}, each scored by a fit on other sources"
    print_parts([Notes(title, entries), Table("Reliability", "Confidence %", ["Right %", "n"], rows, note)], console)


def write_log_html(report: LogReport, path: Path) -> None:
    write_page(
        path,
        "log.html",
        styles=["log.css"],
        title=report.name,
        report=report,
        entries=(_entry(stored, answer) for stored, answer in report.least_trusted),
    )


def _entry(stored: Stored, answer: Answer) -> dict[str, Any]:
    from markupsafe import Markup

    def verbatim(text: str, limit: int = _PAGE_CONTEXT_CHARS) -> Markup:
        return Markup(markup.to_html(text if len(text) <= limit else f"{text[:limit]} […]", verbatim=True))

    found, query = doubts(answer), stored.item.query
    marks = [markup.Mark(*finding.span, finding.message) for finding in found if finding.span]
    marks += _value_marks(answer.text, found)
    context = [(f"Source {number}", source) for number, source in enumerate(query.sources[:_PAGE_TEXTS], 1)]
    messages = [m for turn, m in enumerate(query.messages) if not turn or turn >= len(query.messages) - _PAGE_TEXTS]
    context += [(m["role"], " ".join([message_text(m), *_call_texts(m.get("tool_calls"))])) for m in messages]
    return {
        "id": stored.item.id,
        "status": answer.status,
        "facts": _facts(stored, answer),
        "question": verbatim(_question(stored), 400),
        "answer": Markup(markup.to_html(answer.text, marks=marks, verbatim=answer.text.lstrip()[:1] in "{[")),
        "calls": [Markup(markup.to_html(c, marks=_value_marks(c, found), verbatim=True)) for c in _calls(answer)],
        "faults": [(each.is_fault, _reason(each), " ".join((each.quote or "").split())) for each in found],
        "context": [(name, verbatim(text)) for name, text in context],
    }


def _value_marks(text: str, findings: list[Finding]) -> list[markup.Mark]:
    """A finding on JSON has a path and no span. Its value is marked where only one member has that name."""
    marks = []
    for finding in findings:
        if finding.path and not finding.span:
            key = re.escape(finding.path.rpartition(".")[2])
            members = list(re.finditer(rf'"{key}"\s*:\s*("(?:[^"\\]|\\.)*"|[\w.+-]+)', text))
            marks += [markup.Mark(*members[0].span(1), finding.message)] if len(members) == 1 else []
    return marks


def _facts(stored: Stored, answer: Answer) -> list[str]:
    confidence = [] if answer.confidence is None else [f"confidence {min(answer.confidence, 0.99):.2f}"]
    label = [] if stored.item.label is None else [f"labelled {'right' if stored.item.label else 'wrong'}"]
    return [answer.status, *confidence, *label]


def _question(stored: Stored) -> str:
    messages = stored.item.query.messages
    return message_text(next((message for message in reversed(messages) if message["role"] == "user"), messages[-1]))


def _calls(answer: Answer) -> list[str]:
    return _call_texts(answer.tool_calls)


def _call_texts(tool_calls: Any) -> list[str]:
    return [f"{call.name}({call.text})" for call in map(ToolCall.read, tool_calls or ())]


def _reason(finding: Finding) -> str:
    return " ".join(f"{finding.check}: {finding.headline or finding.message}".split())


def _one_line(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return plain(text if len(text) <= limit else f"{text[:limit]}…")


def _excerpt(text: str, start: int, end: int) -> Text:
    """The brackets show the span where there is no colour, as in a pipe."""
    before, after = text[max(start - _AROUND_SPAN, 0) : start], text[end : end + _AROUND_SPAN]
    return Text.assemble(
        "A: " + "…" * (start > _AROUND_SPAN) + plain(before.replace("\n", " ")),
        (f"[[{_one_line(text[start:end], 200)}]]", "bold red"),
        plain(after.replace("\n", " ")) + "…" * (end + _AROUND_SPAN < len(text)),
    )
