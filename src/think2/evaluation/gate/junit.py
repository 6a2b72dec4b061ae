"""A gated run as JUnit XML, in the elements that Jenkins's schema and GitLab's parser both take."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from think2.answers import Outcome
from think2.errors import UsageError
from think2.evaluation.gate.rulings import Ruling, stored_notice
from think2.evaluation.gate.suites import Case, Suite
from think2.evaluation.runs.scoring import written_reply
from think2.evaluation.runs.store import Store
from think2.reasoning.records.trace import Answer

MAX_TEXT_CHARS = 2000
# What XML cannot hold, the other control characters but tab and newline, and the marks that reorder text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FAILURES = {
    Outcome.wrong: "The answer is wrong.",
    Outcome.no_answer: "The reply gives no answer.",
    Outcome.truncated: "The reply was cut off before its answer.",
    Outcome.timeout: "The answer ran too long.",
    Outcome.abstained: "The answer was withheld.",
}


def check_path(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. --junit takes a file, such as results.xml.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if b"<testsuite" not in file.read(4096):
                raise UsageError(f"{path} exists and is not a JUnit file. Name another, such as results.xml.")
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    if not os.access(nearest, os.W_OK) or not (nearest.is_dir() or nearest == path.absolute()):
        raise UsageError(f"Cannot write {path}. Give --junit a file in a folder that you may write to.")


def gates_element(rulings: Sequence[Ruling], stopped: str | None) -> Element:
    """`stopped` is the error that ended the run early."""
    element = Element("testsuite", name="think2 gates")
    if stopped:
        _fault(_case(element, "think2.gates", "the run finishes"), "error", "error", stopped)
    for ruling in rulings:
        suite = ruling.suite
        # Most CI pages show only the name of a case that passes.
        stored = " (nothing was asked)" if suite.asked_nothing else " (partly stored replies)" if suite.stored else ""
        case = _case(element, "think2.gates", f"{suite.strategy} on {suite.task}: {ruling.gate}{stored}")
        if ruling.passed:
            SubElement(case, "system-out").text = _text(ruling.reason.partition("\n")[0])
        else:
            _fault(case, "failure", "gate", str(ruling))
    return element


def suite_element(store: Store, suite: Suite, rulings: Sequence[Ruling]) -> Element:
    """Users' and models' text stays out of `system-out`, where CI servers look for files to attach."""
    element = Element("testsuite", name=_text(f"{suite.strategy} on {suite.task}"))
    broken = {key for ruling in rulings if ruling.suite is suite for key in ruling.broken}
    for case in suite.cases:
        shown = _case(element, f"{suite.task}.{suite.strategy}", case.id, case.seconds)
        if case.outcome is None:
            _fault(shown, "error", "unanswered", "The run stopped before this item was answered.")
        elif case.outcome is not Outcome.correct or case.is_guess:
            tag, message = _fault_of(case, case.outcome, was_right=case.key in broken)
            _fault(shown, tag, case.outcome, f"{message}\n\n{_details(store, case, suite.strategy)}")
    if notice := stored_notice(suite):
        SubElement(element, "system-out").text = notice
    return element


def write_junit(path: Path, suites: Sequence[Element]) -> None:
    root = Element("testsuites", name="think2")
    root.extend(suite for suite in suites if len(suite))
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
        element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
    for element in root:
        element.set("skipped", str(sum(1 for _ in element.iter("skipped"))))
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _fault_of(case: Case, outcome: Outcome, *, was_right: bool) -> tuple[str, str]:
    if outcome is Outcome.error:
        return "error", "The model could not be asked."
    if case.needs_judge:
        return "skipped", "Not graded: the judge gave no verdict. --judge MODEL names another."
    if outcome is Outcome.ungraded:
        return "skipped", "Not graded: there is no gold answer."
    before = " It was right in the baseline." if was_right else ""
    if case.is_guess:
        read = "right" if case.is_right else "not right"
        return "skipped", f"Read as {read}, but only on a guess at which part of the reply is the answer.{before}"
    return "failure", _FAILURES[outcome] + before


def _details(store: Store, case: Case, strategy: str) -> str:
    text, packed, error = store.db.execute(
        "SELECT items.item, answer, error FROM items JOIN results ON key = results.item WHERE key = ? AND strategy = ?",
        (case.key, strategy),
    ).fetchone()
    item = store.load_item(case.id, text)
    answer = Answer.model_validate(store.shared.unpack(packed)) if packed else None
    parts = {
        "Question": item.query.user_message,
        "Expected": "\nor: ".join(item.gold),
        "Reply": answer and written_reply(answer.text, answer.tool_calls),
        "Error": error,
    }
    return "\n".join(
        f"{label}: {part[:MAX_TEXT_CHARS]}{' [cut]' * (len(part) > MAX_TEXT_CHARS)}"
        for label, part in parts.items()
        if part
    )


def _case(suite: Element, classname: str, name: str, seconds: float = 0) -> Element:
    return SubElement(suite, "testcase", classname=_text(classname), name=_text(name), time=f"{seconds:.3f}")


def _fault(case: Element, tag: str, kind: str, text: str) -> None:
    """Some pages show only the message, and some only the text."""
    SubElement(case, tag, type=str(kind), message=_text(text.partition("\n")[0])).text = _text(text)


def _text(text: str) -> str:
    return _UNSAFE.sub("", text)
