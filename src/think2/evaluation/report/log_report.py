"""What `think2 check` found in a log: the verdicts, how well they match any labels, and the least trusted answers."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from think2.evaluation.report.layout import Cell, Notes, Row, Table
from think2.evaluation.report.stats import rate
from think2.evaluation.report.types import Rate
from think2.evaluation.report.wording import NOTHING, counted, interval, percent
from think2.evaluation.runs.records import Stored
from think2.evaluation.runs.store import reading
from think2.reasoning.records.events import Finding
from think2.reasoning.records.trace import Answer

MAX_LISTED = 1000
STATUSES = {
    "doubtful": "evidence is against it",
    "unchecked": "no fault was found, and nothing confirms it",
    "checked": "evidence supports it",
}
_REVIEW_SHARES = (0.1, 0.25, 0.5)


def trust(answer: Answer) -> float:
    """The order of the list: doubtful answers first, then by confidence. An unmeasured one counts as even odds."""
    return (answer.status != "doubtful") + (0.5 if answer.confidence is None else answer.confidence)


def doubts(answer: Answer) -> list[Finding]:
    """The faults, and then the hints. A hint that only sums the others up is left out."""
    failed = sorted((finding for finding in answer.findings if not finding.passed), key=lambda each: not each.is_fault)
    return [finding for finding in failed if finding.is_fault or finding.span or finding.path] or failed


@dataclass(frozen=True, slots=True)
class Detection:
    """How well some rule finds the answers that are labelled wrong."""

    rule: str
    precision: Rate | None
    recall: Rate | None


class LogReport:
    def __init__(self, folder: Path) -> None:
        self.statuses, self.faulted = Counter[str](), Counter[str]()
        self.unmeasured = self.calibrated = self.fitted = 0
        self._labelled: list[tuple[float, bool, tuple[str, ...]]] = []
        """Each labelled answer's trust, whether it is wrong, and the monitors that faulted it."""
        with reading(folder) as store:
            self.name = ", ".join(task.name for task in store.tasks())
            self.least_trusted = heapq.nsmallest(MAX_LISTED, self._count(store.results()), lambda pair: trust(pair[1]))
            self.missing = sum(store.item_counts().values()) - self.statuses.total()
            self.calls = sum(spent.calls for spent in store.paid().values())
        self.wrong = sum(is_wrong for _, is_wrong, _ in self._labelled)
        self.detections = list(self._detections()) if self._labelled else []
        self.auroc: float | None = None
        if 0 < self.wrong < len(self._labelled):
            from sklearn.metrics import roc_auc_score

            trusts, wrong, _ = zip(*self._labelled, strict=True)
            self.auroc = 1 - float(roc_auc_score(wrong, trusts))

    def _count(self, results: Iterator[Stored]) -> Iterator[tuple[Stored, Answer]]:
        for stored in results:
            if answer := stored.answer:
                monitors = tuple(dict.fromkeys(finding.check for finding in answer.findings if finding.is_fault))
                self.statuses[answer.status] += 1
                self.faulted.update(monitors)
                self.unmeasured += answer.confidence is None
                self.calibrated += answer.calibrated
                if stored.item.label is not None:
                    self._labelled.append((trust(answer), not stored.item.label, monitors))
                    self.fitted += stored.score.fitted
                yield stored, answer

    def _detections(self) -> Iterator[Detection]:
        def detection(rule: str, flagged: list[tuple[float, bool, tuple[str, ...]]]) -> Detection:
            found = sum(is_wrong for _, is_wrong, _ in flagged)
            return Detection(rule, rate(found, len(flagged)), rate(found, self.wrong))

        ranked = sorted(self._labelled, key=lambda each: each[0])
        yield detection("doubtful", [each for each in ranked if each[0] < 1])
        for monitor, _ in self.faulted.most_common() if len(self.faulted) > 1 else ():
            yield detection(f"faulted by {monitor}", [each for each in ranked if monitor in each[2]])
        for share in _REVIEW_SHARES if len(ranked) >= 20 else ():
            yield detection(f"least trusted {share:.0%}", ranked[: math.ceil(share * len(ranked))])

    def as_json(self) -> dict[str, Any]:
        def figures(detection: Detection) -> dict[str, Any]:
            rates = {"precision": detection.precision, "recall": detection.recall}
            return {"rule": detection.rule} | {name: value and value.model_dump() for name, value in rates.items()}

        return {
            "format": "think2-log-report",
            "version": 1,
            "statuses": {status: self.statuses[status] for status in STATUSES},
            "faulted_by": dict(self.faulted),
            "labelled": len(self._labelled),
            "labelled_wrong": self.wrong,
            "auroc": self.auroc,
            "detection": [figures(detection) for detection in self.detections],
            "warnings": [text for _, text in self.warnings().entries],
            "least_trusted": [
                {"id": stored.item.id, "label": stored.item.label}
                | answer.model_dump(mode="json", include={"status", "confidence", "text", "tool_calls", "findings"})
                for stored, answer in self.least_trusted
            ],
        }

    def verdicts(self) -> Notes:
        total = self.statuses.total()
        entries = [(f"{self.statuses[status]:,} {status}", meaning) for status, meaning in STATUSES.items()]
        if self.faulted:
            entries.append(("Faults", ", ".join(f"{name} {count:,}" for name, count in self.faulted.most_common())))
        return Notes(f"{counted(total, 'answer')}, {counted(self.calls, 'model call')}", entries)

    def against_labels(self) -> Table:
        def cell(share: Rate | None) -> Cell:
            return Cell(percent(share.value), [interval(share)]) if share else Cell(NOTHING)

        rows = [
            Row(Cell(each.rule), [Cell(f"{flagged:,}"), cell(each.precision), cell(each.recall)])
            for each in self.detections
            for flagged in [each.precision.total if each.precision else 0]
        ]
        note = (
            f"{self.wrong:,} of {len(self._labelled):,} labelled answers are wrong. Precision is the share of flagged "
            "answers that are wrong, and recall the share of wrong ones that are flagged, with 95% intervals."
        )
        if self.auroc is not None:
            note += f" A wrong answer is listed before a right one {self.auroc:.0%} of the time (AUROC)."
        return Table("Against your labels", "Flag what is", ["Flagged", "Precision %", "Recall %"], rows, note)

    def warnings(self) -> Notes:
        texts = []
        if self.missing:
            texts.append(f"No verdict yet on {counted(self.missing, 'answer')}. Run the same command again.")
        if self.unmeasured:
            texts.append(
                f"No monitor applied to {counted(self.unmeasured, 'answer')}. "
                "They need sources, tools, a schema, tests or arithmetic to check."
            )
        if self.fitted:
            texts.append(
                f"The profile was fitted on {self.fitted:,} of the labelled answers. Its figures here are flattering."
            )
        elif self.statuses.total() > self.unmeasured and not self.calibrated:
            texts.append("The confidence is not calibrated. `think2 calibrate RUN` fits it to a labelled log.")
        if self.auroc is not None and self.auroc < 0.4:
            texts.append("The labels may be the wrong way round. In `label`, true means that the answer is right.")
        return Notes("Warnings", [("", text) for text in texts])
