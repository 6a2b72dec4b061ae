"""From run folders to a `Report`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from think2.errors import UsageError
from think2.evaluation.report import paper
from think2.evaluation.report.advice import advise, with_exceptions
from think2.evaluation.report.caveats import caveats
from think2.evaluation.report.counts import TaskCounts, pairs, pooled, read_counts
from think2.evaluation.report.fields import field_accuracy
from think2.evaluation.report.joint import join, question_keys
from think2.evaluation.report.results import result
from think2.evaluation.report.stats import Pair, compare
from think2.evaluation.report.types import Caveat, Overall, Paid, Report, RunReport, TaskReport
from think2.evaluation.report.wording import plain
from think2.evaluation.runs.records import TaskInfo
from think2.evaluation.runs.store import DATABASE, Store, reading
from think2.reasoning.strategies.gather import GATHERERS

MAX_RUNS = 20
_BASELINES = ("plain", "standard")
_GATHERED = Caveat(
    kind="gathered",
    text="This run holds the attempts that `think2 calibrate` gathered, and no strategy's answers. "
    "For its figures, run `think2 calibrate` again with this folder as --run; that calls no model.",
)

_Counts = dict[str, TaskCounts]


def build_report(folders: Sequence[Path], *, brief: bool = False) -> Report:
    """`brief` leaves out what only the full report prints: routing, reviews, the funnel, confidence and p95."""
    folders = distinct(folders)
    read = []
    for folder in folders:
        with reading(folder) as store:
            read.append(_run(store, folder, brief=brief, keep_ids=len(folders) > 1))
    labels = _labels([run for run, _ in read])
    runs = [run.model_copy(update={"label": label}) for (run, _), label in zip(read, labels, strict=True)]
    joint, across = join(runs, [counts for _, counts in read]) if len(runs) > 1 else (None, [])
    return Report(runs=runs, across=across, joint=joint)


def distinct(folders: Sequence[Path]) -> list[Path]:
    """Each run once, under the name that it was first given."""
    found: dict[Path, Path] = {}
    for given in map(Path, folders):
        folder = given.parent if given.name == DATABASE else given
        found.setdefault(folder.expanduser().resolve(), folder)
    if not 1 <= len(found) <= MAX_RUNS:
        raise UsageError(f"A report takes 1 to {MAX_RUNS} runs, and {len(found)} were named.")
    return list(found.values())


def _run(store: Store, folder: Path, *, brief: bool, keep_ids: bool) -> tuple[RunReport, _Counts]:
    settings, stored = store.get("settings") or {}, store.strategies()
    # The baseline comes first, since every comparison is of a later strategy against an earlier one.
    strategies = [name for name in dict.fromkeys([*_BASELINES, *stored]) if name in stored and name not in GATHERERS]
    all_counts = read_counts(store, strategies, brief=brief, keep_ids=keep_ids) if strategies else {}
    for name, counts in all_counts.items() if keep_ids else ():
        counts.keys = [*map(question_keys(store, name).get, counts.ids)]
    families = {name: pairs(counts) for name, counts in all_counts.items()}
    is_preset = settings.get("preset") == "paper"
    infos = store.tasks() if strategies else []
    tasks = [_task(store, info, all_counts[info.name], families[info.name], is_preset, brief) for info in infos]

    overall = None
    if len(graded := [counts for counts in all_counts.values() if counts.graded()]) > 1:
        comparisons = compare(pooled(strategies, families.values()))
        by_task = [(task.name, task.comparisons, all_counts[task.name]) for task in tasks]
        overall = Overall(comparisons=comparisons, advice=with_exceptions(advise(graded, comparisons), by_task))
    run = RunReport(
        label="",
        folder=plain(str(folder)),
        model=str(settings.get("model") or "unnamed model"),
        settings=settings,
        strategies=strategies,
        finished=not any(each.pending for task in tasks for each in task.results),
        paid=_paid(store),
        tasks=tasks,
        overall=overall,
        warnings=[_GATHERED] if stored and not strategies else list(caveats(store, tasks, all_counts.values())),
    )
    return run, all_counts


def _task(
    store: Store, info: TaskInfo, counts: TaskCounts, family: Sequence[Pair], is_preset: bool, brief: bool
) -> TaskReport:
    from think2.evaluation.tasks.catalog import BENCHMARKS

    comparisons, fields = compare(family), field_accuracy(store, info.name)
    # A user's own file may be called gsm8k.csv.
    is_benchmark = is_preset and info.name in BENCHMARKS and BENCHMARKS[info.name].file.sha256 == info.data_hash
    return TaskReport(
        name=info.name,
        data_hash=info.data_hash,
        rule=info.rule,
        size=info.size,
        items=counts.items,
        results=[
            result(name, counts, brief=brief).model_copy(update={"fields": fields.get(name)})
            for name in counts.strategies
        ],
        comparisons=comparisons,
        advice=advise([counts], comparisons),
        paper=paper.accuracies(info.name) if is_benchmark else None,
    )


def _paid(store: Store) -> dict[str, Paid]:
    prices = store.prices()
    paid = {}
    for model, spent in store.paid().items():
        price = prices.get(model)
        cost = price.cost(spent.prompt_tokens, spent.completion_tokens, spent.cached_tokens) if price else None
        paid[model] = Paid(**spent._asdict(), cost=cost)
    return paid


def _labels(runs: Sequence[RunReport]) -> list[str]:
    """The shortest names that tell the runs apart: their models, or else their folders."""
    models = [PureWindowsPath(run.model).name.removesuffix(".gguf") or run.model for run in runs]
    folders = [Path(run.folder).name or run.folder for run in runs]
    shared = Counter(models)
    mixed = [model if shared[model] == 1 else f"{model} ({name})" for model, name in zip(models, folders, strict=True)]
    choices = [folders] if len(runs) > 1 and len(shared) == 1 else [mixed]
    return next((labels for labels in choices if len(set(labels)) == len(runs)), [run.folder for run in runs])
