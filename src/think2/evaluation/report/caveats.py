"""What a reader must know before trusting a run's figures. The first sentence of each warning can stand alone."""

from collections.abc import Callable, Collection, Iterator, Sequence

from think2.answers import Outcome
from think2.evaluation.report import paper
from think2.evaluation.report.counts import StrategyCounts, TaskCounts
from think2.evaluation.report.types import Caveat, Result, TaskReport
from think2.evaluation.report.wording import counted, interval, listed, percent_right
from think2.evaluation.runs.records import NEEDS_JUDGE
from think2.evaluation.runs.store import Store

_NEVER_RUN_TESTS = frozenset({"plain", "watch", "vote", "dual", *paper.STATIC, *paper.ROUTED})
_UNREADABLE_SHARE = 0.1
_ROUTER_FLAGS = (["unreadable"], ["FAST", "SLOW"])
_ENDED_BY_SERVER = {"stop", "length", "tool_calls", "content_filter", "unfinished_thinking"}


def may_run_tests(strategy: str) -> bool:
    """`auto` does, and a plugin may."""
    return strategy not in _NEVER_RUN_TESTS


def caveats(store: Store, tasks: Sequence[TaskReport], counts: Collection[TaskCounts]) -> Iterator[Caveat]:
    def total(count: Callable[[Result], int]) -> int:
        return sum(count(result) for task in tasks for result in task.results)

    by_strategy = {name: [task.strategies[name] for task in counts] for task in counts for name in task.strategies}
    yield from _failures(by_strategy)
    yield from _guesses(by_strategy)
    for name, found in by_strategy.items():
        unreadable, routed = (sum(each.flags[flag] for each in found for flag in flags) for flags in _ROUTER_FLAGS)
        if unreadable and unreadable >= _UNREADABLE_SHARE * routed:
            yield Caveat(
                kind="router",
                text=f"The router of {name} was unreadable on {unreadable:,} of {counted(routed, 'item')}. Those went "
                "SLOW, so its figures there are the slow strategy's, plus the router's cost. Read the router's replies "
                "in the traces: the model may think first, or not follow the prompt.",
            )
    if pending := total(lambda result: result.pending):
        planned = pending + total(lambda result: sum(result.outcomes.values()) + result.guessed)
        yield Caveat(
            kind="unfinished",
            text=f"The run is unfinished: it has {planned - pending:,} of {counted(planned, 'result')}. Quick items "
            "finish first, and a comparison uses only the items that both strategies have. "
            "Run its `think2 eval` command again to go on.",
        )
    if prose := sum(each.flags[NEEDS_JUDGE] for found in by_strategy.values() for each in found):
        yield Caveat(
            kind="ungraded",
            text=f"Left out of accuracy: {counted(prose, 'result')} on which the judge gave no verdict. "
            "Name another with --judge MODEL and a new --out.",
        )
    if ungraded := total(lambda result: result.outcomes[Outcome.ungraded]) - prose:
        yield Caveat(
            kind="ungraded",
            text=f"Left out of accuracy: {counted(ungraded, 'ungraded result')}, with no gold answer. "
            "`think2 export` gives the answers.",
        )
    for task in tasks:
        yield from _inflated(task)
    if estimated := total(lambda result: result.estimated):
        text = f"Token counts are estimated for {counted(estimated, 'result')}, and marked ~. {_why_estimated(store)}"
        yield Caveat(kind="estimated", text=text.strip())
    if (settings := store.get("settings") or {}).get("preset") == "paper":
        yield Caveat(kind="preset", text=paper.departures(settings, tasks))


def _failures(by_strategy: dict[str, list[StrategyCounts]]) -> Iterator[Caveat]:
    def affected(count: Callable[[StrategyCounts], int]) -> tuple[str, str] | None:
        failed = {name: found for name, found in by_strategy.items() if any(map(count, found))}
        shares = [
            f"{sum(map(count, found)):,} of {sum(each.outcomes.total() for each in found):,} for {name}"
            for name, found in failed.items()
        ]
        said = [each.first_error for found in failed.values() for each in found if each.first_error]
        return (listed(shares), f" The first error: {said[0][:300]}" if said else "") if shares else None

    if errors := affected(lambda each: each.outcomes[Outcome.error]):
        yield Caveat(
            kind="errors",
            text=f"Calls failed, so results are missing: {errors[0]}. They are left out of accuracy, and running the "
            f"same `think2 eval` command again retries them.{errors[1]}",
        )
    if refused := affected(lambda each: each.flags["refused"]):
        yield Caveat(
            kind="refused",
            text=f"The server refused calls, and those results count as wrong: {refused[0]}. They may say more about "
            f"the server than about the strategy.{refused[1]}",
        )


def _guesses(by_strategy: dict[str, list[StrategyCounts]]) -> Iterator[Caveat]:
    shares = [
        f"{guessed:,} of {sum(each.graded for each in found):,} for {name}"
        for name, found in by_strategy.items()
        if (guessed := sum(len(each.guesses) for each in found))
    ]
    if shares:
        yield Caveat(
            kind="guessed",
            text=f"Some grades rest on a guess at which part of the reply is the answer: {listed(shares)}. Accuracy "
            "is then a range, and no strategy is advised or ruled out on their strength. `think2 export` marks them "
            "in graded_by. To have a model read those that are not code, run the command with --judge MODEL and a "
            "new --out.",
        )


def _why_estimated(store: Store) -> str:
    sample = store.db.execute(
        "SELECT DISTINCT json_extract(value, '$.finish_reason') "
        "FROM (SELECT answer FROM results WHERE estimated LIMIT 500), json_each(answer, '$.trace.calls') "
        "WHERE json_extract(value, '$.estimated')"
    )
    endings = {ending for (ending,) in sample}
    causes = {
        "think2 stopped replies early, before the server sent its count.": endings - _ENDED_BY_SERVER,
        "The server sent no count, or a reply broke off and was asked for again.": endings & _ENDED_BY_SERVER,
    }
    return " ".join(text for text, applies in causes.items() if applies)


def _inflated(task: TaskReport) -> Iterator[Caveat]:
    for result in task.results:
        if result.fitted:
            rest = result.accuracy_unfitted
            without = "No other item is graded."
            if rest:
                without = f"Without them it is {percent_right(rest)}% ({interval(rest)}, n = {rest.total:,})."
            yield Caveat(
                kind="fitted",
                text=f"The profile of {result.strategy} was fitted on {counted(result.fitted, 'item')} of "
                f"{task.name}, which flatters its accuracy. {without}",
            )
    if names := [each.strategy for each in task.results if each.saw_all_tests and may_run_tests(each.strategy)]:
        yield Caveat(
            kind="saw_all_tests",
            text=f"On {task.name}, {listed(names)} could run all the tests that grade the answer, and so choose by the "
            "answer key. For a fair comparison, keep some of the tests hidden.",
        )
