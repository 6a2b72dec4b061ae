"""Carrying a job out under a gate: the gate's arguments are checked first, and its rulings follow the run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from think2.errors import Think2Error, UsageError
from think2.evaluation.gate import junit
from think2.evaluation.gate.rulings import Ruling, against_baseline, fail_under
from think2.evaluation.gate.suites import Case, Suite, earlier_grades, read_suites
from think2.evaluation.report.joint import content_digest, question_keys
from think2.evaluation.report.wording import listed, plain
from think2.evaluation.runs.job import Job
from think2.evaluation.runs.runner import Progress, carry_out
from think2.evaluation.runs.store import CHECK, RECORDED, Store, reading
from think2.models.threads import in_daemon

_QUESTION_CHARS = 60


@dataclass(frozen=True)
class Gate:
    fail_under: float | None = None
    baseline: Path | None = None
    junit: Path | None = None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        least = options.get("fail_under")
        if least is not None and not (isinstance(least, int | float) and 0 <= least <= 1):
            raise UsageError(f"--fail-under takes a share from 0 to 1, such as 0.9, not {least!r}.")
        paths = (options.get(name) for name in ("baseline", "junit"))
        return cls(least, *(None if path is None else Path(path).expanduser() for path in paths))

    def check(self, job: Job) -> dict[str, str]:
        """Refuse a gate that could not work. Return the baseline's name for each task."""
        if self.junit:
            junit.check_path(self.junit)
        for task in job.tasks if self.baseline or self.fail_under is not None else ():
            if not any(item.gold for item in task.items()):
                raise UsageError(f"The task {task.name} has no gold answers, so a gate cannot test it. Add them.")
        if self.baseline is None:
            return {}
        with reading(self.baseline) as old:
            _check_baseline(old, job)
            return dict(_matching_tasks(old, job))

    def rule(self, job: Job, progress: Progress, old_names: Mapping[str, str], stopped: str | None) -> list[Ruling]:
        """Also writes the JUnit file."""
        if self == Gate():
            return []
        with reading(job.out) as store:
            suites, rulings = list(read_suites(store, job, progress)), []
            for suite in suites:
                if self.fail_under is not None:
                    rulings.append(fail_under(suite, self.fail_under))
                if self.baseline:
                    shared = _shared(store, suite, self.baseline, old_names[suite.task])
                    rulings.append(against_baseline(suite, shared, partial(_name, store)))
            if self.junit:
                elements = [junit.suite_element(store, suite, rulings) for suite in suites]
                junit.write_junit(self.junit, [junit.gates_element(rulings, stopped), *elements])
        return rulings


async def carry_out_gated(
    job: Job, gate: Gate, on_progress: Callable[[Progress], None] | None = None
) -> tuple[Progress, list[Ruling]]:
    """An error that stops the run is written to the JUnit file, and raised."""
    old_names = await in_daemon(lambda: gate.check(job))
    latest: list[Progress] = []

    def note(progress: Progress) -> None:
        latest[:] = [progress]
        if on_progress:
            on_progress(progress)

    try:
        progress = await carry_out(job, note)
    except Think2Error as error:
        if gate.junit and latest:
            await in_daemon(partial(gate.rule, job, latest[0], old_names, str(error)))
        elif gate.junit and not isinstance(error, UsageError):
            junit.write_junit(gate.junit, [junit.gates_element([], str(error))])
        raise
    return progress, await in_daemon(lambda: gate.rule(job, progress, old_names, None))


def _check_baseline(old: Store, job: Job) -> None:
    stored = old.strategies()
    if old.folder.resolve() == job.out.resolve():
        raise UsageError("--baseline and --out name the same run. Give a new --out.")
    if CHECK in stored or RECORDED in stored:
        raise UsageError(
            f"--baseline takes a run of think2 eval, and {old.folder} is not one. "
            f"Make one first: think2 eval {old.folder} --out runs/before"
        )
    if missing := [strategy.name for strategy in job.strategies if strategy.name not in stored]:
        raise UsageError(
            f"The baseline {old.folder} has no results of {listed(missing)}. "
            f"Choose from its strategies with --strategy: {', '.join(stored) or 'it has none'}."
        )


def _matching_tasks(old: Store, job: Job) -> Iterator[tuple[str, str]]:
    """Files are renamed, so each task goes with the baseline's task that shares the most questions."""
    digests = {task.name: {key[0] for key in question_keys(old, task.name).values()} for task in old.tasks()}
    for task in job.tasks:
        own = {content_digest(item) for item in task.items()}
        found = [(name == task.name, count, name) for name, each in digests.items() if (count := len(own & each))]
        if not found:
            raise UsageError(
                f"The baseline {old.folder} shares no question and answer with {task.name}. "
                "Name a run of the same task."
            )
        yield task.name, max(found)[2]


def _shared(store: Store, suite: Suite, baseline: Path, old_task: str) -> list[tuple[Case, Case]]:
    with reading(baseline) as old:
        earlier = earlier_grades(old, old_task, suite.strategy)
    keys = question_keys(store, suite.task)
    return [(earlier[keys[case.id]], case) for case in suite.cases if keys[case.id] in earlier]


def _name(store: Store, case: Case) -> str:
    (text,) = store.db.execute("SELECT item FROM items WHERE key = ?", (case.key,)).fetchone()
    question = " ".join(store.load_item(case.id, text).query.user_message.split())
    return plain(f"{case.id} ({question[:_QUESTION_CHARS]}{'…' * (len(question) > _QUESTION_CHARS)})")
