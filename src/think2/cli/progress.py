"""Showing a run's progress: a bar in a terminal, a line now and then in a log."""

import time
from typing import Self

from rich import progress as bars
from rich.console import Console

from think2.cli.output import complain
from think2.evaluation.runs.runner import Progress

_BAR_SECONDS = 0.2
_LOG_SECONDS = 30


class ProgressDisplay:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar: bars.Progress | None = None
        self._began = self._shown = 0.0
        self._done_before: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._done_before is None:
            self._began, self._done_before = now, progress.done
            if progress.done:
                complain(f"{progress.done:,} of {progress.total:,} answers are already in the run.")
        if now - self._shown < (_BAR_SECONDS if self._console.is_terminal else _LOG_SECONDS):
            return
        self._shown = now
        facts = summary(progress)
        if (made := progress.done - self._done_before) and progress.done < progress.total:
            minutes, seconds = divmod(round((now - self._began) / made * (progress.total - progress.done)), 60)
            facts += f" · {minutes // 60}:{minutes % 60:02}:{seconds:02} left"
        if not self._console.is_terminal:
            if made:
                complain(facts)
            return
        if self._bar is None:
            columns = (bars.SpinnerColumn(), bars.BarColumn(20), bars.TextColumn("{task.description}"))
            self._bar = bars.Progress(*columns, console=self._console, transient=True, refresh_per_second=2)
            self._bar.add_task(facts, total=progress.total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=progress.done, description=facts)


def summary(progress: Progress) -> str:
    facts = [f"{progress.done:,}/{progress.total:,}"]
    if progress.graded:
        ends = dict.fromkeys([progress.correct, progress.correct + progress.guessed])
        facts.append(" to ".join(f"{end / progress.graded:.1%}" for end in ends) + f" correct of {progress.graded:,}")
    facts.append(f"{progress.tokens:,} tokens")
    if progress.cost:
        facts.append(f"cost {progress.cost:.4f}")
    if progress.errors:
        facts.append(f"{progress.errors:,} failed")
    return " · ".join(facts)
