"""How many arithmetic mistakes `find_slips` finds in recorded traces, and how often it cries wolf.

    THINK2_SHARED_DIR=... python benchmarks/slips.py [--show SET] [--half development|held-out]

Questions are split in two by a hash, and the rules were written while reading the development half.
slips_verdicts.json has model-labelled verdicts on flagged traces that their publisher calls clean. A flag with no
verdict of "slip" there counts as a false alarm. Exits with 1 if a target is missed on the whole data.
"""

import argparse
import gzip
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from think2.checks.arithmetic import Slip, find_slips
from think2.reasoning.monitors.arithmetic import is_relied_on

HALVES = ("development", "held-out")
VERDICTS = json.loads(Path(__file__).with_name("slips_verdicts.json").read_text("utf-8"))["verdicts"]


@dataclass
class Trace:
    id: str
    question_key: str
    text: str
    mistake_lines: range | None = None
    reply: str | None = None
    """Where the text is thinking, only the slips that this relies on count."""

    @cached_property
    def slips(self) -> list[Slip]:
        slips = find_slips(self.text)
        return slips if self.reply is None else [slip for slip in slips if is_relied_on(slip, self.text, self.reply)]

    @property
    def half(self) -> str:
        return HALVES[hashlib.sha256(self.question_key.encode()).digest()[0] % 2]


def flagged(trace: Trace) -> bool:
    return bool(trace.slips)


def false_alarm(trace: Trace) -> bool:
    return flagged(trace) and VERDICTS.get(trace.id) != "slip"


def first_mistake_found(trace: Trace) -> bool:
    return flagged(trace) and trace.slips[0].line in (trace.mistake_lines or ())


def recorded(shared: Path, name: str) -> Iterator[dict]:
    with gzip.open(shared / "recorded" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def ends_in_gold(reply: str, gold: str) -> bool:
    """For the replies that have no label: is the first number in the JSON `answer` field the gold one?"""
    answer = re.findall(r'"answer"\s*:[^\d\n-]*(-?\d[\d,]*(?:\.\d+)?)', reply)
    return bool(answer) and float(answer[-1].replace(",", "")) == float(gold.replace(",", ""))


def load(shared: Path) -> dict[str, list[Trace]]:
    sets: dict[str, list[Trace]] = {}

    def add(name: str, trace: Trace) -> None:
        sets.setdefault(name, []).append(trace)

    for row in recorded(shared, "mistakes_bigbench"):
        if row["task"] == "multistep_arithmetic":
            trace = Trace(row["id"], row["item"], row["responses"][0])
            if (step := row["first_mistake"]) is not None:
                first = 1 + sum(text.count("\n") + 1 for text in row["steps"][:step])
                trace.mistake_lines = range(first, first + row["steps"][step].count("\n") + 1)
            add("bigbench-clean" if step is None else "bigbench-flawed", trace)
    for number, line in enumerate((shared / "data/gsm8k/train.jsonl").read_text("utf-8").splitlines()):
        key, solution = f"gsm8k/train/{number}", json.loads(line)["answer"]
        add("gsm8k-train", Trace(key, key, solution))
        add("gsm8k-train-without-notes", Trace(key, key, re.sub(r"<<[^>]*>>", "", solution)))
    for name in ("graded_gsm8k_boxed", "cascade_gsm8k_zeroeval", "graded_aime_reasoning"):
        for row in recorded(shared, name):
            for number, reply in enumerate(row["responses"]):
                labels = row["publisher_correct"] or [None] * len(row["responses"])
                right = ends_in_gold(reply, row["gold"]) if labels[number] is None else labels[number]
                key = f"{row['id']}#{number}"
                # AIME has only four problems here, so its replies are split one by one.
                trace = Trace(key, key if "aime" in name else row["item"], reply or "")
                add(f"{name}-{'right' if right else 'wrong'}", trace)
    for name in ("thoughts_qwen3_8b", "thoughts_r1_7b"):
        for row in recorded(shared, name):
            thinking, closed, reply = row["responses"][0].partition("</think>")
            if closed:
                trace = Trace(row["id"], row["item"], thinking[-50_000:], reply=reply)
                add(f"thinking-{'right' if row['publisher_correct'][0] else 'wrong'}", trace)
    return sets


def growth() -> float:
    """The worst ratio of time per character, at 400,000 characters against 40,000, over hostile texts."""
    ratios = []
    for piece in ("1+", "(", "9", "1+1=2 ", "1 = ", "1/3=0.3 ", "\\frac{", "$1 ", "<<", "1,", "\n", "9^9^9=1 ", "a"):
        costs = []
        for length in (40_000, 400_000):
            started = time.process_time()
            find_slips(piece * (length // len(piece)) + "= 5")
            costs.append((time.process_time() - started + 0.001) / length)
        ratios.append(costs[1] / costs[0])
    return max(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--show", metavar="SET", nargs="+", help="print these sets' misses or unjudged flags")
    parser.add_argument("--half", choices=HALVES, default=HALVES[0], help="the half that --show prints")
    options = parser.parse_args()
    if "THINK2_SHARED_DIR" not in os.environ:
        parser.error("set THINK2_SHARED_DIR to the folder that holds data/ and recorded/")
    sets = load(Path(os.environ["THINK2_SHARED_DIR"]))
    if options.show:
        for name in options.show:
            show([trace for trace in sets[name] if trace.half == options.half])
        return 0

    rows = [
        ("bigbench-flawed", first_mistake_found, (0.95, 1)),
        ("bigbench-clean", flagged, None),
        ("bigbench-clean", false_alarm, (0, 0.02)),
        ("gsm8k-train", flagged, None),
        ("gsm8k-train", false_alarm, (0, 0.003)),
    ]
    rows += [(name, flagged, None) for name in sorted(sets.keys() - {name for name, _, _ in rows})]
    print("| Set | Measure | Development | Held out | Whole | Target |\n|---|---|---|---|---|---|")
    missed = False
    for name, measure, target in rows:
        parts = [[measure(trace) for trace in sets[name] if trace.half == half] for half in HALVES]
        whole = parts[0] + parts[1]
        cells = [f"{sum(part)}/{len(part)} ({sum(part) / max(len(part), 1):.2%})" for part in (*parts, whole)]
        verdict = ""
        if target:
            met = target[0] <= sum(whole) / len(whole) <= target[1]
            missed |= not met
            verdict = "met" if met else "MISSED"
        print("|", " | ".join([name, measure.__name__.replace("_", " "), *cells, verdict]), "|")
    print(f"\nTime per character on hostile text ten times as long: at most {growth():.2f} times")
    return int(missed)


def show(traces: list[Trace]) -> None:
    for trace in traces:
        if trace.mistake_lines and not first_mistake_found(trace):
            print(f"{trace.id}: line {trace.mistake_lines[0]}, found {trace.slips[:1]}\n{trace.text}\n")
        elif not trace.mistake_lines and trace.slips and trace.id not in VERDICTS:
            slip = trace.slips[0]
            print(f"{trace.id}: [{slip}] {trace.text[max(slip.start - 45, 0) : slip.end + 40]!r}")


if __name__ == "__main__":
    sys.exit(main())
