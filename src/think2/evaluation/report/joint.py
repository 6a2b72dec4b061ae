"""Several runs as one: every strategy of each run against every other, on the questions that they share."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from think2.evaluation.items import Item
from think2.evaluation.report.advice import advise, with_exceptions
from think2.evaluation.report.counts import TaskCounts, pairs, pooled
from think2.evaluation.report.stats import Pair, compare
from think2.evaluation.report.types import Across, Comparison, Joint, JointTask, Overall, RunReport
from think2.evaluation.runs.store import Store
from think2.models.base import message_text

QuestionKey = tuple[bytes, int]
"""A digest of the question, and how many like it came before in its task."""


def arm_name(strategy: str, run: str) -> str:
    return f"{strategy} · {run}"


def question_keys(store: Store, task: str) -> dict[str, QuestionKey]:
    """By item id. Ids and hashes of files change when a question is added, so questions are matched by content."""
    seen: Counter[bytes] = Counter()
    keys = {}
    for item_id, text in store.db.execute("SELECT id, item FROM items WHERE task = ? ORDER BY position", (task,)):
        digest = content_digest(store.load_item(item_id, text))
        keys[item_id] = digest, seen[digest]
        seen[digest] += 1
    return keys


def content_digest(item: Item) -> bytes:
    """The system prompt is left out: it may be the very thing that two runs are meant to compare."""
    query = item.query
    turns = [message_text(each).strip() for each in query.messages if each["role"] not in ("system", "developer")]
    return hashlib.blake2b(ascii((turns, query.options, query.tests, item.gold)).encode(), digest_size=12).digest()


@dataclass
class _Group:
    """Tasks of different runs that share questions, under the first one's name."""

    name: str
    members: dict[str, tuple[str, TaskCounts]] = field(default_factory=dict)
    """By the run's label: the task's own name, and its counts."""
    slots: dict[object, int] = field(default_factory=dict)

    def counts(self) -> TaskCounts:
        arms = {
            arm_name(strategy, run): counts.moved([self.slots[key] for key in task.keys], len(self.slots))
            for run, (_, task) in self.members.items()
            for strategy, counts in task.strategies.items()
        }
        return TaskCounts(len(self.slots), arms)


def join(runs: Sequence[RunReport], counts: Sequence[Mapping[str, TaskCounts]]) -> tuple[Joint, list[Across]]:
    tasks, families = [], []
    by_task: list[tuple[str, Sequence[Comparison], TaskCounts]] = []
    across: list[Across] = []
    shared = 0
    for group in _groups(runs, counts):
        together = group.counts()
        families.append(family := pairs(together))
        by_task.append((group.name, comparisons := compare(family), together))
        if len(group.members) > 1:
            shared += bool(together.graded())
            names, advice = {run: name for run, (name, _) in group.members.items()}, advise([together], comparisons)
            tasks.append(JointTask(name=group.name, tasks=names, comparisons=comparisons, advice=advice))
            across += _same_strategy(group, family)
    overall = None
    if shared > 1:
        # A task that only one run has is pooled too, as it is in that run's own comparisons.
        arms = [arm_name(strategy, run.label) for run in runs for strategy in run.strategies]
        comparisons, graded = compare(pooled(arms, families)), [task for *_, task in by_task if task.graded()]
        overall = Overall(comparisons=comparisons, advice=with_exceptions(advise(graded, comparisons), by_task))
    return Joint(tasks=tasks, overall=overall), across


def _groups(runs: Sequence[RunReport], counts: Sequence[Mapping[str, TaskCounts]]) -> list[_Group]:
    groups: list[_Group] = []
    for run, tasks in zip(runs, counts, strict=True):
        for name, task in tasks.items():
            shared = [(len(each.slots.keys() & task.keys), each) for each in groups if run.label not in each.members]
            found = [(each.name == name, count, each) for count, each in shared if count]
            if found:
                group = max(found, key=lambda each: each[:2])[2]
            else:
                is_taken = any(each.name == name for each in groups)
                groups.append(group := _Group(f"{name} ({run.label})" if is_taken else name))
            group.members[run.label] = name, task
            for key in task.keys:
                group.slots.setdefault(key, len(group.slots))
    return groups


def _same_strategy(group: _Group, family: Sequence[Pair]) -> Iterator[Across]:
    by_names = {pair[:2]: pair for pair in family}
    found = [
        (strategy, pair._replace(baseline=first, candidate=second))
        for first, second in combinations(group.members, 2)
        for strategy in group.members[first][1].strategies
        if (pair := by_names.get((arm_name(strategy, first), arm_name(strategy, second))))
    ]
    for (strategy, _), comparison in zip(found, compare([pair for _, pair in found]), strict=True):
        yield Across(task=group.name, strategy=strategy, comparison=comparison)
