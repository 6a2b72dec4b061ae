"""Derive how much less one model's agreement with itself is worth on multiple choice. GPQA is kept for scoring it."""

import math
from collections import defaultdict
from statistics import fmean

from benchmarks.regulator.recordings import LADDER, rows
from think2.answers import extract
from think2.reasoning.policy import Evidence, builtin_policy, conclude

_FILES = ("graded_commonsenseqa", "cascade_aqua_direct_cot")


def derive() -> float:
    """The log-odds that two agreeing choices of one model are right, less the built-in rule's for a value."""
    shares = []
    for name in _FILES:
        answers = defaultdict(lambda: defaultdict(list))
        for row in rows(name):
            letter = extract(row["responses"][0], "choice", options=row["meta"].get("options"))
            answers[row["model"]][row["item"], row["gold"]].append(letter)
        for by_item in answers.values():
            agreed = ((gold, said) for (_, gold), said in by_item.items() if len(said) == 2 and said[0] == said[1])
            shares.append(fmean(said[0] == gold for gold, said in agreed if said[0]))
    usual = conclude(builtin_policy(LADDER), [Evidence(rung=LADDER[0].name, answer="7")] * 2).confidence
    return round(_log_odds(fmean(shares)) - _log_odds(usual), 2)


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
