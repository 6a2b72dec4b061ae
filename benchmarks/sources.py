"""How well the sources monitor tells unsupported answers from supported ones with no model call, and how fast.

    THINK2_SHARED_DIR=... python benchmarks/sources.py [--fit]

Every answer goes through `think2.check(..., max_calls=0)`.
The RAGTruth figures are cross-validated in five folds by source: the weights and the list of general words come from
the other four, with questions and summaries pooled. BEGIN is never fitted on. `--fit` rewrites the built-in weights
from all of RAGTruth. Our RAGTruth is a selection, not the official test split. Exits with 1 if a target is missed.
"""

import argparse
import gzip
import json
import os
import statistics
import sys
import time
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import think2
from think2.checks.screen import compare, report, wording
from think2.checks.screen.report import LEAST_HAZARD
from think2.checks.screen.wording import RiskModel

TARGETS = {"ragtruth_qa": 0.86, "ragtruth_summary": 0.72, "begin_wow": 0.90}
FOLDS = 5
GENERAL_FROM = 4
"""A word is general if answers add it to this many different sources."""
CHARS_A_TOKEN = 4
MOST_GROWTH = 12
"""Ten times the sources may take at most this many times as long."""


@dataclass
class Example:
    task: str
    source_id: str
    document: str
    question: str
    answer: str
    supported: bool
    spans: list[tuple[int, int]]

    @property
    def fold(self):
        return zlib.crc32(self.source_id.encode()) % FOLDS


def load(task):
    path = Path(os.environ["THINK2_SHARED_DIR"], "recorded", f"grounded_{task}.jsonl.gz")
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["publisher_correct"][0] is not None]
    return [
        Example(
            task,
            row["item"],
            row["meta"]["document"],
            row["question"] or "Summarise the article.",
            row["responses"][0],
            row["publisher_correct"][0],
            [(span["start"], span["end"]) for span in row["meta"].get("spans", ())],
        )
        for row in rows
    ]


def measured(example):
    unfitted = RiskModel(defaultdict(float), frozenset())
    return compare(example.answer, [example.document], example.question, unfitted).comparisons


def fit(pairs):
    """Most likely weights, given which answers are flawed and which of their statements touch a marked span."""
    added_to = defaultdict(set)
    for example, comparisons in pairs:
        for stem in (stem for each in comparisons for stem in each.wording.new_stems):
            added_to[stem].add(example.source_id)
    general = frozenset(stem for stem, sources in added_to.items() if len(sources) >= GENERAL_FROM)
    pairs = [pair for pair in pairs if pair[1]]
    rows, marked, owner = [], [], []
    for number, (example, comparisons) in enumerate(pairs):
        for each in comparisons:
            rows.append(RiskModel({}, general).features(each.wording))
            marked.append(
                any(start < each.statement.end and each.statement.start < end for start, end in example.spans)
            )
            owner.append(number)
    names = list(rows[0])
    x, marked, owner = np.array([[row[name] for name in names] for row in rows]), np.array(marked), np.array(owner)
    flawed = np.array([not example.supported for example, _ in pairs])
    ridge = np.array([0.0 if name == "base" else 1.0 for name in names])

    def loss(weights):
        log_odds = x @ weights
        hazards, risks = np.logaddexp(0, log_odds), expit(log_odds)
        total = np.bincount(owner, hazards) + LEAST_HAZARD
        of_answers = np.where(flawed, -np.log(-np.expm1(-total)), total).sum()
        of_statements = (hazards - marked * log_odds).sum()
        slopes = np.where(flawed, -1 / np.expm1(np.minimum(total, 50)), 1)[owner] * risks + 0.3 * (risks - marked)
        return of_answers + 0.3 * of_statements + ridge @ weights**2 / 2, x.T @ slopes + ridge * weights

    # No sign of trouble may count in a statement's favour, whatever these answers happen to show.
    bounds = [(None, None) if name in ("base", "claims") else (0, None) for name in names]
    weights = minimize(loss, ridge - 1, jac=True, method="L-BFGS-B", bounds=bounds).x
    return RiskModel(dict(zip(names, weights.round(3).tolist(), strict=True)), general)


def save(model):
    stored = {"version": 1, "weights": model.weights, "general_stems": " ".join(sorted(model.general_stems))}
    Path(wording.__file__).with_name("weights.json").write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
    wording.builtin_model.cache_clear()


def fold_models():
    """The measurements of every RAGTruth answer, and for each fold a model that never saw its sources."""
    pairs = [(example, measured(example)) for example in load("ragtruth_qa") + load("ragtruth_summary")]
    return pairs, [fit([pair for pair in pairs if pair[0].fold != fold]) for fold in range(FOLDS)]


def check(example, model, **options):
    with mock.patch.object(report, "builtin_model", return_value=model):
        return think2.check(example.question, example.answer, sources=[example.document], **options)


def auroc(examples, verdicts):
    """An answer to which no monitor applied has no confidence, and counts as an even chance."""
    confidences = [0.5 if verdict.confidence is None else verdict.confidence for verdict in verdicts]
    return roc_auc_score([example.supported for example in examples], confidences)


def precision_and_recall(found, marked):
    hits = len(found & marked)
    f1 = 2 * hits / (len(found) + len(marked))
    return f"precision {hits / max(1, len(found)):.2f}, recall {hits / len(marked):.2f}, F1 {f1:.2f}"


def doubts(examples, verdicts):
    doubted = {n for n, verdict in enumerate(verdicts) if verdict.status == "doubtful"}
    flawed = {n for n, example in enumerate(examples) if not example.supported}
    false_alarms = len(doubted - flawed) / (len(examples) - len(flawed))
    return f"{precision_and_recall(doubted, flawed)}, false alarms {false_alarms:.2f}"


def span_scores(examples, verdicts, counts):
    """By character, as RAGTruth scores spans."""

    def characters(spans_of_each):
        return {(n, at) for n, spans in enumerate(spans_of_each) for span in spans for at in range(*span)}

    found = characters([f.span for f in verdict.findings if f.span and counts(f)] for verdict in verdicts)
    return precision_and_recall(found, characters(example.spans for example in examples))


def milliseconds(examples, tokens):
    """Median times for a source that is new, and for the same one again."""
    articles = list(dict.fromkeys(example.document for example in examples))
    new, again = [], []
    for example in examples[:: len(examples) // 15]:
        document = "\n\n".join([example.document, *articles])[: tokens * CHARS_A_TOKEN]
        report.indexed.cache_clear()
        for times in (new, again):
            start = time.process_time()
            think2.check(example.question, example.answer, sources=[document], max_calls=0)
            times.append(1000 * (time.process_time() - start))
    return statistics.median(new), statistics.median(again)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="rewrite the built-in weights first")
    refits = parser.parse_args().fit
    pairs, models = fold_models()
    if refits:
        save(fit(pairs))
    missed = []
    for task, target in TARGETS.items():
        examples, is_fitted = load(task), task.startswith("ragtruth")
        verdicts = [check(e, models[e.fold] if is_fitted else wording.builtin_model(), max_calls=0) for e in examples]
        score = auroc(examples, verdicts)
        missed += [task] if score < target else []
        print(f"{task}: {len(examples)} answers, AUROC {score:.3f} (target {target})")
        print(f"  checked: {sum(verdict.status == 'checked' for verdict in verdicts)}")
        print(f"  doubtful: {doubts(examples, verdicts)}")
        if is_fitted:
            print(f"  spans of faults: {span_scores(examples, verdicts, lambda f: f.is_fault)}")
            print(f"  spans of faults and hints: {span_scores(examples, verdicts, lambda f: not f.passed)}")
    times = {tokens: milliseconds(load("ragtruth_summary"), tokens) for tokens in (5_000, 50_000)}
    for tokens, (new, again) in times.items():
        print(f"{tokens:,} tokens: {new:.0f} ms of CPU for a new source, {again:.0f} ms for one seen before")
    missed += ["growth of time"] * (times[50_000][0] > MOST_GROWTH * times[5_000][0])
    return f"Missed: {', '.join(missed)}" if missed else None


if __name__ == "__main__":
    sys.exit(main())
