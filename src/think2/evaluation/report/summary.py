"""The top of a report: the runs, the accuracy tables, the warnings and the advice."""

from collections.abc import Iterator, Sequence

from think2.answers import Outcome
from think2.evaluation.report import paper
from think2.evaluation.report.joint import arm_name
from think2.evaluation.report.layout import Cell, Notes, Row, Table
from think2.evaluation.report.types import Joint, Report, Result, RunReport, TaskReport
from think2.evaluation.report.wording import NOTHING, amount, counted, interval, percent, percent_right

_SETTINGS = ("preset", "temperature", "max_tokens", "thinking", "seed", "judge")


def tasks_of(report: Report) -> dict[str, list[tuple[RunReport, TaskReport]]]:
    """Tasks that share questions stand together, under the first one's name."""
    joined = report.joint.tasks if report.joint else ()
    names = {member: task.name for task in joined for member in task.tasks.items()}
    found: dict[str, list[tuple[RunReport, TaskReport]]] = {}
    for run in report.runs:
        for task in run.tasks:
            found.setdefault(names.get((run.label, task.name), task.name), []).append((run, task))
    return found


def strategies_of(report: Report) -> list[str]:
    return list(dict.fromkeys(name for run in report.runs for name in run.strategies))


def arm(report: Report, run: RunReport, strategy: str) -> str:
    """What tells one run's strategy from another's."""
    return arm_name(strategy, run.label) if len(report.runs) > 1 else strategy


def heading(report: Report, run: RunReport, subject: str) -> str:
    return " · ".join(filter(None, [subject, run.label])) if len(report.runs) > 1 else subject


def runs(report: Report) -> Notes:
    entries = []
    for run in report.runs:
        given = {name: value for name in _SETTINGS if (value := run.settings.get(name)) is not None}
        shown = {
            name: ("on" if value else "off") if isinstance(value, bool) else value for name, value in given.items()
        }
        settings = "".join(f", {name.replace('_', ' ')} {value}" for name, value in shown.items())
        text = f"{run.model}{settings}. In {run.folder}{'' if run.finished else ' (unfinished)'}."
        if paid := run.paid.values():
            tokens = sum(each.prompt_tokens + each.completion_tokens for each in paid)
            costs = [each.cost for each in paid if each.cost is not None]
            cost = f", costing {amount(sum(costs))}" if len(costs) == len(paid) else ""
            cached = sum(each.cached_tokens for each in paid)
            size = f"{tokens:,} tokens in all" + f" ({cached:,} cached)" * bool(cached)
            text += f" It made {counted(sum(each.calls for each in paid), 'call')} of {size}{cost}."
        entries.append((heading(report, run, ""), text))
    return Notes("Runs" if len(entries) > 1 else "Run", entries)


def accuracy_tables(report: Report) -> list[Table]:
    """The paper's Tables 1 and 4 where there are routed strategies, and else one table."""
    names = strategies_of(report)
    routed = [name for name in names if name in paper.ROUTED]
    static = [name for name in names if name not in routed]
    has_paper = any(task.paper for run in report.runs for task in run.tasks)
    note = "Per cent correct, over its 95% Wilson interval."
    if any(each.outcomes[Outcome.abstained] for run in report.runs for task in run.tasks for each in task.results):
        note += " An abstention is not correct; coverage is the share answered."
    if any(each.guessed for run in report.runs for task in run.tasks for each in task.results):
        note += " A range runs from every guessed grade being wrong to every one being right."
    if has_paper:
        note += " Rows marked paper are the authors' figures (arXiv 2602.18806), on their models."
    if not routed or not static or (len(names) <= 4 and not has_paper):
        return [_accuracy(report, "Accuracy by task", names, note)] if names else []
    first, second = (", as in the paper's Table 1", ", as in the paper's Table 4") if has_paper else (" by task", "")
    return [
        _accuracy(report, f"Accuracy{first}", static, note),
        _accuracy(report, f"Accuracy with routing{second}", [*{"standard"} & {*static}, *routed], ""),
    ]


def _accuracy(report: Report, title: str, names: Sequence[str], note: str) -> Table:
    rows = []
    grouped = len(report.runs) > 1 or any(task.paper for task in report.runs[0].tasks)
    for name, found in tasks_of(report).items():
        for run, task in found:
            results = {each.strategy: each for each in task.results}
            usual = max((each.accuracy.total for each in task.results if each.accuracy), default=0)
            label = Cell((run.label if len(report.runs) > 1 else "this run") if grouped else name, [f"n = {usual:,}"])
            cells = [_cell(results.get(strategy), task, usual) for strategy in names]
            rows.append(Row(label, cells, name if grouped else ""))
        for model, figures in next((task.paper for _, task in found if task.paper), {}).items():
            cells = [Cell(f"{figures[each] * 100:.2f}" if each in figures else NOTHING, faint=True) for each in names]
            rows.append(Row(Cell(f"paper: {model}", faint=True), cells, name))
    return Table(title, "Task", names, rows, note)


def _cell(result: Result | None, task: TaskReport, usual: int) -> Cell:
    if result is None or result.accuracy is None:
        return Cell(NOTHING, faint=True)
    below = [interval(result.accuracy)]
    if result.guessed:
        below.append(f"{result.guessed:,} guessed")
    if result.accuracy.total != usual:
        below.append(f"n = {result.accuracy.total:,}")
    if result.coverage and result.outcomes[Outcome.abstained]:
        below.append(f"coverage {percent(result.coverage.value)}")
    is_best = task.advice.verdict == "best" and task.advice.strategy == result.strategy
    return Cell(percent_right(result.accuracy), below, strong=is_best)


def rules(report: Report) -> Notes:
    entries: list[tuple[str, str]] = []
    for name, found in tasks_of(report).items():
        texts = {heading(report, run, name): _rule(run, task) for run, task in found}
        if len({task.data_hash for _, task in found}) > 1:
            texts = {label: f"{text} The runs' data differ." for label, text in texts.items()}
        entries += texts.items() if len({*texts.values()}) > 1 else [(name, next(iter(texts.values())))]
    return Notes("Grading", entries)


def _rule(run: RunReport, task: TaskReport) -> str:
    judged = sum(each.judged for each in task.results)
    judge = f" The judge {run.settings.get('judge') or 'model'} graded {counted(judged, 'result')}." if judged else ""
    sample = f"all {task.items:,}" if task.items == task.size else f"{task.items:,} of {task.size:,}"
    return f"{task.rule}; {sample} items.{judge}"


def warnings(report: Report) -> Notes:
    entries = [(heading(report, run, ""), each.text) for run in report.runs for each in run.warnings]
    if report.joint and not report.joint.tasks:
        entries.append(("", "The runs share no question, so they are not compared."))
    return Notes("Bear in mind", entries)


def advice(report: Report) -> Notes:
    return Notes("Which strategy to use", list(_advice(report)))


def _advice(report: Report) -> Iterator[tuple[str, str]]:
    def entries(of: RunReport | Joint) -> list[tuple[str, str]]:
        found = [("All tasks", of.overall.advice.text)] if of.overall else []
        found += [(task.name, task.advice.text) for task in of.tasks]
        return found[:1] if len({text for _, text in found}) == 1 else found

    if report.joint:
        yield from ((f"{subject} · all runs", text) for subject, text in entries(report.joint))
    for run in report.runs:
        # Once a run's only strategy has met those of the other runs, there is no more to say of it.
        if len(run.strategies) != 1 or not (report.joint and any(run.label in t.tasks for t in report.joint.tasks)):
            scope = f" · within {run.label} only" if report.joint else ""
            yield from ((subject + scope, text) for subject, text in entries(run))
