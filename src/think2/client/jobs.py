"""Builds a job from the arguments of `evaluate` or `calibrate`."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from think2.client.plugins import Plugins
from think2.client.questions import plain_copy, read_schema
from think2.errors import RunError, UsageError
from think2.evaluation.items import Task
from think2.evaluation.runs.job import PAPER_DECODING, PAPER_STRATEGIES, PAPER_TASKS, Job
from think2.evaluation.runs.runner import Progress, carry_out
from think2.evaluation.runs.store import holds_run, is_check_run, is_recording, reading
from think2.models.opening import takes_extra
from think2.models.threads import in_daemon
from think2.reasoning.policy.profile import FORMAT
from think2.reasoning.setup import Setup
from think2.reasoning.strategies.context import Strategy
from think2.settings import marked_encoding

if TYPE_CHECKING:
    from think2.evaluation.fitting import Calibration
    from think2.evaluation.fitting.labels import LabelFit

DEFAULT_STRATEGIES = ("plain", "auto")
SERVER_CONCURRENCY = 16


def with_preset(data: Any, options: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """Fill in the arguments that the caller left unset from the preset, if one is named."""
    if options.get("preset") is None:
        return data, options
    if options["preset"] != "paper":
        raise UsageError(f"Unknown preset {options['preset']!r}. The only one is paper.")
    given = {name: value for name, value in options.items() if value is not None}
    return PAPER_TASKS if data is None else data, {"strategies": PAPER_STRATEGIES, **PAPER_DECODING, **given}


async def make_job(data: Any, out: str | Path, options: Mapping[str, Any], setup: Setup, plugins: Plugins) -> Job:
    for name, kinds in (("limit", int), ("budget_tokens", int), ("budget_cost", int | float)):
        if (value := options.get(name)) is not None and not (isinstance(value, kinds) and 0 < value < 1 << 62):
            raise UsageError(f"--{name.replace('_', '-')} must be a number above 0, not {value!r}.")
    urls = [url.partition("?")[0] for url in setup.settings.endpoint().urls]  # a query string may hold a key
    return Job(
        setup=setup,
        tasks=await in_daemon(lambda: _open_tasks(data, options, setup, plugins)),
        strategies=(),
        out=Path(out).expanduser(),
        concurrency=setup.settings.concurrency or SERVER_CONCURRENCY * len(urls) or 1,
        limit=options.get("limit"),
        preset=options.get("preset"),
        checks=plugins.checks,
        budget_tokens=options.get("budget_tokens"),
        budget_cost=options.get("budget_cost"),
        ray=options.get("ray"),
        base_url=", ".join(urls) or None,
    )


def checked(job: Job) -> Job:
    unpriced = len(job.setup.prices) < len(job.setup.models) or (job.judge and job.judge.name not in job.prices())
    if job.budget_cost is not None and unpriced:
        raise UsageError(
            "--budget-cost needs every model's prices. Give --input-price and --output-price, or a config."
        )
    if job.ray and not (job.base_url or job.setup.models[0].name):
        raise UsageError("With --ray, name the model, so that every node runs the same one. Give --model.")
    if job.preset and "auto" in (s.name for s in job.strategies) and any(t.name.startswith("mbpp") for t in job.tasks):
        raise UsageError(
            "--preset paper shows the model all the tests that grade MBPP, so auto would use them to pick its answer. "
            "Compare auto on mbpp without the preset, where one test is shown."
        )
    return job


def gathering_job(job: Job, out: Path, max_error: float | None, match: Strategy | None, *, is_dry: bool = False) -> Job:
    from think2.evaluation import calibrating

    if len(job.tasks) != 1:
        raise UsageError("A profile is fitted on one task or file. Give one.")
    if match and max_error is not None:
        raise UsageError("--match chooses the effort, which --max-error needs fixed. Match first, then give --effort.")
    _refuse_other_file(out)
    calibrating.require_enough_questions(job, max_error)
    return calibrating.gathering(job, match, is_dry=is_dry)


async def calibrate(
    job: Job, out: Path, max_error: float | None, match: Strategy | None, on_progress: Callable[[Progress], None] | None
) -> "Calibration":
    from think2.evaluation import calibrating

    progress = await carry_out(gathering_job(job, out, max_error, match), on_progress)
    if progress.over_budget or progress.errors:
        cause = "the budget is spent" if progress.over_budget else f"some calls failed: {progress.last_error}"
        raise RunError(f"Not all attempts were gathered, because {cause}. They are kept in {job.out}; run this again.")
    calibration = await calibrating.fit(job, max_error, match)
    calibration.profile.save(out)
    return calibration


def labelled_run(data: object, options: Mapping[str, Any]) -> Path | None:
    """The path of the recording or `think2 check` run to fit to, or `None` if `data` holds questions.

    A run is passed either as `data`, or as the `run` option with its log as `data`.
    """
    if is_check_run(data) or is_recording(data):
        return Path(str(data))
    if holds_run(data):
        raise UsageError(
            f"{data} is a run of `eval` or `calibrate`, which holds no labels to fit to. Name the task or the file "
            "of its questions instead. To reuse the attempts of an earlier `calibrate`, add its folder as --run."
        )
    if not is_check_run(run := options.get("run")):
        return None
    with reading(str(run)) as store, Path(str(data)).expanduser().open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != store.tasks()[0].data_hash:
            raise UsageError(f"The run {run} is not of {data} as it is now. First: think2 check {data} --out {run}")
        return store.folder


def calibrate_to_labels(run: Path, out: Path, options: Mapping[str, Any]) -> "LabelFit":
    from think2.evaluation.fitting.labels import fit_labels

    if options.get("match"):
        raise UsageError("--match compares strategies, and a log or a recording has none. Leave it out.")
    if options.get("max_error") is not None:
        raise UsageError("--max-error needs questions with answers, and not labels or feedback. Leave it out.")
    _refuse_other_file(out := out.expanduser())
    fit = fit_labels(run)
    fit.profile.save(out)
    return fit


def _refuse_other_file(out: Path) -> None:
    if out.is_dir() or (out.is_file() and out.stat().st_size and not _is_profile(out)):
        raise UsageError(f"{out} exists and is not a profile. Name another file, such as profile.json.")


def _is_profile(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096)
    return FORMAT in start.decode(marked_encoding(start) or "utf-8", "replace")


def _open_tasks(data: Any, options: Mapping[str, Any], setup: Setup, plugins: Plugins) -> list[Task]:
    from think2.evaluation.tasks import RecordedTask, TaskOptions, open_task

    if data is None:
        raise UsageError("Name a task or a file to run on. To try it out: think2 eval demo --out runs/demo")
    is_several = isinstance(data, list | tuple) and data and all(isinstance(s, str | os.PathLike | Task) for s in data)
    data_dir = options.get("data_dir") or os.environ.get("THINK2_DATA_DIR")
    task_options = TaskOptions(
        data_dir=Path(data_dir).expanduser() if data_dir else None,
        columns=options.get("columns") or {},
        seed=setup.settings.seed or 0,
        schema=read_schema(options.get("schema")),
        all_tests_shown=options.get("preset") == "paper",
        system=_system_prompt(options.get("system")),
        describes_schema=not all(map(takes_extra, setup.models)),
        **{name: options.get(name) for name in ("kind", "sheet", "decimal", "encoding")},
    )
    tasks = [
        open_task(plugins.tasks.get(source, source) if isinstance(source, str) else source, task_options)
        for source in (data if is_several else [data])
    ]
    [(name, count)] = Counter(task.name for task in tasks).most_common(1)
    if count > 1:
        raise UsageError(f"Two of the tasks are named {name!r}. Give each once, and rename a file if need be.")
    if task_options.system and (other := next((t for t in tasks if not isinstance(t, RecordedTask)), None)):
        raise UsageError(
            f"--system replaces the system prompt of a recording, and {other.name} is not one. "
            "In a data file, put it in a 'system' column."
        )
    return tasks


def _system_prompt(given: object) -> str | None:
    if given is None:
        return None
    if not isinstance(given, str) or not given.strip() or os.path.isfile(given):  # noqa: PTH113 (never raises)
        raise UsageError('--system takes the text of the prompt. For a file, write --system "$(cat prompt.txt)".')
    return str(plain_copy(given, "system prompt"))
