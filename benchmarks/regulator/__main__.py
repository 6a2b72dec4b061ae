"""Print the regulator's figures as Markdown tables. THINK2_SHARED_DIR names the folder that holds `recorded/`."""

import argparse
import gc
from pathlib import Path

from benchmarks.regulator import cascade, choices, plots, risk, samples
from benchmarks.regulator.constants import Constants
from benchmarks.regulator.recordings import TASKS, load


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regulator", description=__doc__)
    parser.add_argument(
        "part", nargs="?", choices=["samples", "cascade", "risk", "constants"], help="default: the first three"
    )
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="where to draw the samples' figures")
    arguments = parser.parse_args()
    part = arguments.part
    if part in (None, "samples", "constants"):
        tasks = {task: load(task) for task in TASKS}
        gc.freeze()  # The collector would otherwise keep walking 300,000 attempts that never die.
        constants = Constants(tasks)
        if part == "constants":
            print(f"{constants.derive()!r}\nCHOICE_DISCOUNT = {choices.derive()}")
            return
        scores = {task: samples.score(task, models, constants) for task, models in tasks.items()}
        samples.report(scores)
        if arguments.plots:
            plots.draw(scores, arguments.plots)
    if part in (None, "cascade"):
        cascade.report()
    if part in (None, "risk"):
        risk.report()


if __name__ == "__main__":
    main()
