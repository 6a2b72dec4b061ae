"""How well the screen tells unsupported answers from supported ones with no model call.

    THINK2_SHARED_DIR=... python benchmarks/sources.py [--fit] [SET ...]

Every answer goes through `think2.check(..., max_calls=0)`.
The RAGTruth figures are cross-validated in five folds by source: the weights and the list of general words come from
the other four, with questions and summaries pooled. The other sets are never fitted on. `--fit` rewrites the built-in
weights from all of RAGTruth. Our RAGTruth is a selection, not the official test split. Exits with 1 if a target is
missed.
"""

import argparse
import gzip
import json
import os
import sys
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
from think2.checks.screen import report, wording
from think2.checks.screen.passages import passages_of
from think2.checks.screen.report import LEAST_HAZARD
from think2.checks.screen.wording import RiskModel, count_statements

FITTED = ("ragtruth_qa", "ragtruth_summary")
SETS = (*FITTED, "mtrag", "financebench", "begin_wow")
LEAST_AUROC = {"ragtruth_qa": 0.85, "ragtruth_summary": 0.70}
MOST_RIGHT_DOUBTED = dict.fromkeys((*FITTED, "mtrag", "financebench"), 0.08)
FOLDS = 5
GENERAL_FROM = 4
"""A word is general if answers add it to this many different sources."""


@dataclass
class Example:
    task: str
    source_id: str
    sources: tuple[str, ...]
    question: str
    messages: list[dict] | None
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
            tuple(row["meta"].get("sources") or [row["meta"]["document"]]),
            row["question"] or "Summarise the article.",
            row["meta"].get("messages"),
            row["responses"][0],
            row["publisher_correct"][0],
            [(span["start"], span["end"]) for span in row["meta"].get("spans", ())],
        )
        for row in rows
    ]


def counted_examples():
    examples = [example for task in FITTED for example in load(task)]
    return [(each, count_statements(each.answer, passages_of(each.sources), each.question)) for each in examples]


def fit(pairs):
    """Most likely weights, given which answers are flawed and which of their statements touch a marked span."""
    added_to = defaultdict(set)
    for example, counted in pairs:
        for stem in (stem for each in counted for stem in each.new_stems):
            added_to[stem].add(example.source_id)
    general = frozenset(stem for stem, sources in added_to.items() if len(sources) >= GENERAL_FROM)
    pairs = [pair for pair in pairs if pair[1]]
    rows, marked, owner = [], [], []
    for number, (example, counted) in enumerate(pairs):
        for each in counted:
            rows.append(RiskModel({}, general).features(each))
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
    bounds = [(None, None) if name in ("base", "statements") else (0, None) for name in names]
    weights = minimize(loss, ridge - 1, jac=True, method="L-BFGS-B", bounds=bounds).x
    return RiskModel(dict(zip(names, weights.round(3).tolist(), strict=True)), general)


def save(model):
    stored = {"version": 1, "weights": model.weights, "general_stems": " ".join(sorted(model.general_stems))}
    Path(wording.__file__).with_name("weights.json").write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
    wording.builtin_model.cache_clear()


def fold_models(pairs):
    """For each fold, a model that never saw its sources."""
    return [fit([pair for pair in pairs if pair[0].fold != fold]) for fold in range(FOLDS)]


def check(example, model):
    with mock.patch.object(report, "builtin_model", return_value=model):
        return think2.check(example.messages or example.question, example.answer, sources=example.sources, max_calls=0)


def figures(examples, answers):
    """AUROC, and the shares of right and of wrong answers that are doubted. No confidence counts as an even chance."""
    right = np.array([example.supported for example in examples])
    doubted = np.array([answer.status == "doubtful" for answer in answers])
    confidences = [0.5 if answer.confidence is None else answer.confidence for answer in answers]
    return roc_auc_score(right, confidences), doubted[right].mean(), doubted[~right].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"any of {', '.join(SETS)}; all by default")
    parser.add_argument("--fit", action="store_true", help="rewrite the built-in weights first")
    arguments = parser.parse_args()
    pairs = counted_examples()
    if arguments.fit:
        save(fit(pairs))
    models, missed = fold_models(pairs), []
    print("| Set | Right, wrong | AUROC | Right doubted | Wrong doubted |\n|---|---|---|---|---|")
    for task in arguments.sets or SETS:
        examples = load(task)
        answers = [check(each, models[each.fold] if task in FITTED else wording.builtin_model()) for each in examples]
        auroc, right_doubted, wrong_doubted = figures(examples, answers)
        right = sum(example.supported for example in examples)
        counts = f"{right}, {len(examples) - right}"
        print(f"| {task} | {counts} | {auroc:.3f} | {right_doubted:.1%} | {wrong_doubted:.1%} |", flush=True)
        if auroc < LEAST_AUROC.get(task, 0) or right_doubted > MOST_RIGHT_DOUBTED.get(task, 1):
            missed.append(task)
    return f"Missed: {', '.join(missed)}" if missed else None


if __name__ == "__main__":
    sys.exit(main())
