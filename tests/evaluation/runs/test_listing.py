"""Finding the answers of a recording or a checked log, and giving feedback on them."""

import itertools
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.recordings import START, make_recording
from think2.errors import UsageError
from think2.evaluation.runs.feedback import Feedback, UnknownItemError, give_feedback
from think2.evaluation.runs.listing import counts, find
from think2.evaluation.runs.store import annotating, reading
from think2.reasoning.records.steps import Finding

SLIP = Finding(check="arithmetic", passed=False, message="6 * 7 is 42.")
ROWS = [
    {"id": "a", "status": "checked", "confidence": 0.9, "question": "Are refunds free?", "findings": [SLIP]},
    {"id": "b", "status": "doubtful", "confidence": 0.6, "findings": [SLIP], "feedback": Feedback(False, "42")},
    {"id": "c", "question": "我想申请退款。", "text": 'Say "no" OR yes.'},
    {"id": "d", "confidence": 0.2, "question": f"Context: {'word ' * 5000} Is a refund due?"},
]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return make_recording(tmp_path_factory.mktemp("recording"), ROWS)


def ids(folder, **filters):
    with reading(folder) as store:
        return "".join(row.id for row in find(store, **filters))


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({}, "bdca"),
        ({"order": "time"}, "dcba"),
        ({"status": "unchecked"}, "dc"),
        ({"check": "arithmetic"}, "ba"),
        ({"check": "arithmetic", "marked": "unmarked"}, "a"),
        ({"marked": "wrong"}, "b"),
        ({"search": "REFUND"}, "da"),
        ({"search": "refund", "status": "checked"}, "a"),
        ({"search": "refund free"}, "a"),
        ({"search": "退款"}, "c"),
        ({"search": '"no" OR'}, "c"),
        ({"search": "* ( \0 \ud83d"}, ""),
    ],
)
def test_filters_and_orders(recording, filters, found):
    assert ids(recording, **filters) == found


@pytest.mark.parametrize("order", ["trust", "time", "random"])
@pytest.mark.parametrize("search", [None, "42"])
def test_pages_follow_one_another(recording, order, search):
    with reading(recording) as store:
        rows = find(store, order=order, search=search)
        for place, row in enumerate(rows):
            assert find(store, order=order, search=search, after=row.cursor, limit=2) == rows[place + 1 : place + 3]
    assert len(rows) >= 3


def test_a_row_and_its_whole_result(recording):
    with reading(recording) as store:
        row, long, *_ = find(store)
        stored = store.result(row.key)
        assert [stored] == list(store.results(with_feedback=True))
        assert store.is_recording
        assert store.result(99) is None
    assert (row.time, row.feedback) == (stored.time, stored.feedback) == (START + 1, Feedback(False, "42"))
    assert (stored.item.label, stored.item.gold, stored.answer.findings[0].check) == (False, ("42",), "arithmetic")
    assert long.question.endswith("Is a refund due?")
    assert len(long.question) < 300


@pytest.mark.parametrize("filters", [{"after": "x"}, {"limit": 0}, {"order": "x"}, {"search": "x" * 501}])
def test_bad_filters_are_refused(recording, filters):
    with pytest.raises(UsageError):
        ids(recording, **filters)


def test_feedback_is_replaced_and_removed(tmp_path):
    folder = make_recording(tmp_path / "run", ROWS)
    give_feedback(folder, "a", Feedback(False))
    give_feedback(folder, "a", Feedback(True, " ", "Fine.", sampled=True))
    give_feedback(folder, "b", None)
    with pytest.raises(UnknownItemError):
        give_feedback(folder, "z", Feedback(True))
    with reading(folder) as store:
        assert [each.feedback for each in store.results()] == [Feedback(True, None, "Fine.", True), None, None, None]
        statuses = {"checked": 1, "doubtful": 1, "unchecked": 2}
        assert counts(store) == (4, statuses, {"arithmetic": 2}, {"right": 1, "unmarked": 3})


def test_feedback_that_agrees_keeps_what_was_typed(tmp_path):
    folder, typed = make_recording(tmp_path / "run", ROWS), Feedback(False, "41", "Off by one.", sampled=True)
    for item_id, correct in (("a", False), ("b", True)):
        give_feedback(folder, item_id, typed)
        give_feedback(folder, item_id, Feedback(correct))
    with reading(folder) as store:
        assert [each.feedback for each in store.results()][:2] == [typed, Feedback(True, sampled=True)]


def test_no_query_scans_or_sorts_the_run(recording):
    with annotating(recording) as store:
        statements = set()
        store.db.set_trace_callback(statements.add)
        choices = ((None, "doubtful"), (None, "arithmetic"), (None, "wrong"), ("trust", "time", "random"))
        for status, check, marked, order in itertools.product(*choices):
            find(store, status=status, check=check, marked=marked, order=order, after="1e99_1")
        counts(store), store.result(store.key_of("b")), store.is_recording
        store.db.set_trace_callback(None)
        ours = [each for each in statements if not each.startswith(("--", "PRAGMA"))]
        steps = {row[3] for each in ours for row in store.db.execute(f"EXPLAIN QUERY PLAN {each}")}
    small = ("totals", "tasks", "strategies", "sqlite_master", "search_config", "search VIRTUAL TABLE INDEX 0:=")
    assert [step for step in steps if not step.startswith("SEARCH") and not any(name in step for name in small)] == []
    ranges = [step for step in steps if "listing_by_" in step]
    assert len(ranges) == 3
    assert all("fault=? AND status=? AND marked=? AND (" in step and ",key)<" in step for step in ranges)


def test_a_log_of_version_1_is_listed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        db.executescript((Path(__file__).parents[2] / "release/a59d0e5/checked.sql").read_text(encoding="utf-8"))
    with reading(tmp_path) as store:
        before = list(store.results())
        rows = find(store, order="time")
        assert list(store.results()) == before
    assert [(row.id, row.status, row.time) for row in rows] == [(s.item.id, s.score.status, None) for s in before]


def test_feedback_on_a_log_lasts_while_its_row_is_the_same(cli, tmp_path):
    def check(*answers, flags=()):
        rows = [{"id": name, "question": "6 * 7?", "answer": text} for name, text in zip("abc", answers, strict=False)]
        (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
        assert cli("check", tmp_path / "log.jsonl", "--out", tmp_path / "run", "--max-calls", 0, *flags).code == 0

    check("6 * 7 = 42", "6 * 7 = 48")
    for name in "ab":
        give_feedback(tmp_path / "run", name, Feedback(name == "a"))
    check("6 * 7 = 42", "6 * 7 = 42.", "6 * 7 = 49", flags=("--max-tokens", 77))
    assert (ids(tmp_path / "run", marked="right"), ids(tmp_path / "run", marked="unmarked")) == ("a", "cb")
    assert ids(tmp_path / "run", search="48") == ""


def test_a_run_of_eval_takes_no_feedback(tmp_path):
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        db.executescript(Path(__file__).with_name("run-v1.sql").read_text(encoding="utf-8"))
    with pytest.raises(UsageError, match="neither"):
        give_feedback(tmp_path, "a", Feedback(True))
