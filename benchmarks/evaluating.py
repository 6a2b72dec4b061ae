"""The speed and memory of `think2 eval` against an instant server: python -m benchmarks.evaluating --inspect PYTHON

PYTHON is the interpreter of an environment that has inspect-ai and openai. Both tools read the same file, make one
call an item with 16 at once, grade it and store it. Times are of the whole command, and they take turns.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import think2
from benchmarks.instant_server import instant_servers

INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate
task = Task(dataset=json_dataset(sys.argv[1]), solver=generate(), scorer=match(numeric=True))
[log] = eval(task, model="openai-api/local/instant", log_dir=sys.argv[2], max_connections=16, display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
"""


def questions(folder, count):
    path = folder / f"sums-{count}.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for n in range(count):
            print(json.dumps({"input": f"What is {n} + {42 - n}?", "target": "42"}), file=file)
    return path


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measured(command, **environment):
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # or each start would compile the sources again
    process = subprocess.Popen([str(part) for part in command], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"Failed: {command}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def think2_cost(folder, url, count, *flags):
    out = Path(tempfile.mkdtemp(dir=folder))
    command = [sys.executable, "-m", "think2", "eval", questions(folder, count), "-s", "plain", "--out", out]
    cost = measured([*command, "-m", "instant", "--base-url", url, *flags])
    if not think2.Run(out).finished:
        sys.exit("The run did not finish.")
    return cost


def compare(folder, url, python, count, rounds):
    def inspect_cost(count):
        command = [python, "-c", INSPECT, questions(folder, count), folder / "logs"]
        return measured(command, LOCAL_BASE_URL=url, LOCAL_API_KEY="none")

    inspect_cost(1), think2_cost(folder, url, 1)  # to warm up
    ratios = []
    for _ in range(rounds):
        theirs, ours = inspect_cost(count), think2_cost(folder, url, count)
        for name, cost in (("think2", ours), ("Inspect AI", theirs)):
            rate, cpu = count / cost.seconds, 1000 * cost.cpu_seconds / count
            print(f"{name}: {rate:.1f} items a second, {cpu:.2f} ms of CPU each", flush=True)
        ratios.append((theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds))
    wall, cpu = map(statistics.median, zip(*ratios, strict=True))
    print(f"{count:,} items: {wall:.1f} times the items a second, {cpu:.1f} times by CPU (target: at least 18)")


def grow(folder, url):
    small, large = (think2_cost(folder, url, count) for count in (10_000, 100_000))
    print(f"100,000 items against 10,000: {large.megabytes:.0f} MB against {small.megabytes:.0f}")
    print(
        f"  time an item {large.seconds / small.seconds / 10:.2f} times; "
        f"memory {large.megabytes / small.megabytes:.2f} times (target: 1.5)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect", metavar="PYTHON", help="Without it, a large run is compared with a small one.")
    parser.add_argument("--items", type=int, default=5000, help="for the comparison with Inspect AI")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, instant_servers() as [url]:
        if arguments.inspect:
            compare(Path(scratch), url, arguments.inspect, arguments.items, arguments.rounds)
        else:
            grow(Path(scratch), url)


if __name__ == "__main__":
    main()
