"""Runs written straight into a store, with known scores."""

import random
from dataclasses import replace

from think2.answers import Outcome
from think2.evaluation.items import Item
from think2.evaluation.runs import store as stores
from think2.evaluation.runs.records import Score, dump_item
from think2.evaluation.tasks.catalog import BENCHMARKS
from think2.reasoning.records.events import Call, Finding, Revision, Route
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer, Trace, Usage

PAPER_TASKS = ("gsm8k", "cruxeval", "mbpp", "truthfulqa", "correctbench", "aime")
PRESET = {"preset": "paper", "temperature": 0, "max_tokens": 2048, "thinking": True}
LETTERS = {
    "+": Outcome.correct, "-": Outcome.wrong, "n": Outcome.no_answer, "c": Outcome.truncated, "t": Outcome.timeout,
    "a": Outcome.abstained, "u": Outcome.ungraded, "e": Outcome.error,
}  # fmt: skip


def scores(letters, tokens=100, **fields):
    """One score a letter, and none for a space."""
    fields = {"prompt_tokens": tokens // 4, "completion_tokens": tokens - tokens // 4, "calls": 1} | fields
    return [None if letter == " " else Score(LETTERS[letter], **fields) for letter in letters]


def item(number, question=None, gold="4", **query):
    messages = ({"role": "user", "content": question or f"Question number {number}?"},)
    return Item(id=f"q{number}", query=Query(messages=messages, **{"kind": "number"} | query), gold=(gold,))


def answer(strategy, text, other="note"):
    """A trace with every part. `other` fills all the text but the reply's."""
    call = Call(
        index=0, purpose=other, model=other, messages=[{"role": "user", "content": other}], settings={other: other},
        text=text, thinking=f"thought {other}", finish_reason="stop", prompt_tokens=25, completion_tokens=75,
        estimated=False, seconds=0.5, value=other,
    )  # fmt: skip
    trace = Trace(
        strategy=strategy,
        kind="number",
        routes=[Route(name=other, reason=f"route {other}")],
        calls=[call],
        findings=[Finding(check=other, passed=False, message=f"finding {other}", call=0)],
        revisions=[Revision(by="regulator", before=other, after=other, reason=f"revision {other}", call=0)],
        attempts=[],
        answer_call=0,
        conclusion=f"conclusion {other}",
    )
    return Answer(
        text=text, value=other, status="unchecked", confidence=None, calibrated=False, model=other, stop_reason=other,
        usage=Usage(), trace=trace,
    )  # fmt: skip


def make_run(folder, tasks, *, items=item, answers=None, data_hash=None, rule="the same number", **settings):
    """`tasks` maps a task to a strategy to its scores, or to their letters."""
    with stores.writing(folder, create=True) as store, store.transaction():
        store.put("settings", {"model": "tiny"} | settings)
        for task, strategies in tasks.items():
            size = max(map(len, strategies.values()))
            digest = data_hash or (BENCHMARKS[task].file.sha256 if task in BENCHMARKS else "0")
            store.db.execute("INSERT INTO tasks VALUES (?, ?, ?, ?, 1)", (task, digest, rule, size))
            insert = "INSERT INTO items (task, id, position, item) VALUES (?, ?, ?, ?)"
            made = enumerate(map(items, range(size)))
            keys = [store.db.execute(insert, (task, each.id, at, dump_item(each))).lastrowid for at, each in made]
            for strategy, found in strategies.items():
                store.db.execute("INSERT OR IGNORE INTO strategies VALUES (?, '{}')", (strategy,))
                for number, score in enumerate(scores(found) if isinstance(found, str) else found):
                    if score:
                        whole = answers(number, strategy) if answers and score.outcome != "error" else None
                        store.save(keys[number], strategy, score, whole)
    return folder


def paper_grid(size, seed=0):
    """Seven strategies on six tasks, with every kind of figure."""
    rng = random.Random(seed)
    grid = {}
    for task, skill in zip(PAPER_TASKS, (0.75, 0.3, 0.6, 0.5, 0.7, 0.05), strict=True):
        hardness = [rng.random() for _ in range(size)]
        grid[task] = found = {}
        for strategy, tokens, gain in [
            ("standard", 180, 0),
            ("cot", 420, 0.1),
            ("metacognitive", 760, 0.02),
            ("brown", 1150, 0),
        ]:
            found[strategy] = []
            for hard in hardness:
                letter = "+" if hard + rng.gauss(0, 0.15) < skill + gain else rng.choice("-----nc")
                [score] = scores(letter, int(tokens * rng.uniform(0.5, 1.5)), seconds=tokens * rng.random() / 50)
                draft = Outcome.wrong if strategy == "brown" and rng.random() < 0.1 else score.outcome
                changed = draft != score.outcome
                found[strategy].append(
                    score._replace(
                        value=str(4 if letter == "+" else rng.randrange(5, 9)) if letter in "+-" else None,
                        cost=score.completion_tokens * 6e-7,
                        graded_by="unquoted" if task == "cruxeval" and rng.random() < 0.2 else "match",
                        previous_outcome=LETTERS["+-"[hard > skill]] if task == "correctbench" else None,
                        draft_outcome=draft, noticed=changed, diagnosed=changed, fix_tried=changed,
                    )
                )  # fmt: skip
        routes = [rng.choice(["FAST", "SLOW"]) for _ in range(size)]
        for slow in ("cot", "metacognitive", "brown"):
            taken = [found["standard" if route == "FAST" else slow][at] for at, route in enumerate(routes)]
            found[f"dual:{slow}"] = [
                score._replace(route=route, calls=2, prompt_tokens=score.prompt_tokens + 150, cost=score.cost + 3e-5)
                for score, route in zip(taken, routes, strict=True)
            ]
    return grid


HOSTILE = (
    '</script><img src=x onerror="window.hit=1"><script>window.hit=1</script>"\'&{{7*7}}[bold red]x[/]:smile:'
    "\x1b[2J\x07\x00\x9b\u202e $\\href{javascript:window.hit=1}{x}$ $\\text{<img src=x onerror=window.hit=1>}$ 漢字"
)


def hostile_run(folder):
    """Every name and text that a user or a model controls is `HOSTILE`."""
    fields = {"value": HOSTILE, "previous": HOSTILE, "error": HOSTILE, "status": HOSTILE, "graded_by": HOSTILE}
    found = scores("+-ce", confidence=0.5, draft_outcome=Outcome.wrong, noticed=True, fitted=True, **fields)

    def items(number):
        texts = {"options": (HOSTILE,), "tests": HOSTILE, "fields": {HOSTILE: HOSTILE + "!"}}
        return replace(item(number, HOSTILE, HOSTILE, **texts), id=f"{number}{HOSTILE}", false_answers=(HOSTILE,))

    return make_run(
        folder,
        {HOSTILE: {HOSTILE: found, "cot": found}},
        items=items,
        answers=lambda number, strategy: answer(strategy, HOSTILE, HOSTILE),
        **dict.fromkeys(["rule", "model", "judge", "temperature"], HOSTILE),
        preset="paper",
    )
