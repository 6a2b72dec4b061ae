"""A run, a profile and a study that release 5681cdf made against a scripted model. Never regenerate them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import think2

HERE = Path(__file__).parent
STRATEGIES = ("plain", "cot", "dual", "vote", "auto")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pens.csv", "profile.json"):
        shutil.copy(HERE / name, name)
    for name in ("run", "study"):
        Path(name).mkdir()
        with closing(sqlite3.connect(f"{name}/{name}.sqlite")) as db:
            db.executescript((HERE / f"{name}.sql").read_text(encoding="utf-8"))


def resume(cli, server):
    flags = [word for name in STRATEGIES for word in ("-s", name)]
    flags += ["--limit", 4, "--samples", 2, "--profile", "profile.json", *server.flags]
    result = cli("eval", "pens.csv", "--out", "run", *flags)
    assert result.code == 0, result.err
    assert server.requests == []


def columns(names):
    rows = json.loads((HERE / "rows.json").read_text(encoding="utf-8"))
    return ([[row[name] for name in names] for row in each] for each in (rows, think2.Run("run").rows()))


def test_the_run_opens_whole_and_resumes_with_no_call(cli, server):
    resume(cli, server)
    then, now = columns(("id", "strategy", "outcome", "value", "status", "confidence", "text"))
    assert now == then
    assert "0 of 20 outcomes changed" in cli("rescore", "run").out
    assert cli("report", "run", "--html", "report.html").code == 0


def test_the_calls_that_the_run_paid_for_are_still_found(cli, server):
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        db.execute("DELETE FROM results")
    resume(cli, server)
    then, now = columns(("id", "strategy", "outcome", "value"))
    assert now == then


def test_the_profile_stays_calibrated_and_keeps_its_ladder(server, caplog):
    server.script("20 + 3 = 23\nThe final answer is 23.")
    question = "Ann has 20 pens and buys 3 more. How many pens has she?"
    answer = think2.ask(question, kind="number", profile="profile.json", **server.settings)
    assert (answer.value, answer.calibrated, caplog.text) == ("23", True, "")
    rungs = {rung["name"] for rung in json.loads(Path("profile.json").read_text())["policy"]["ladder"]}
    assert {call.purpose for call in answer.trace.calls} <= rungs


def test_the_study_opens_whole(cli):
    ratings = [json.loads(line) for line in (HERE / "ratings.jsonl").read_text(encoding="utf-8").splitlines()]
    now = [json.loads(line) for line in cli("study", "export", "study").out.splitlines()]
    assert ratings
    assert all(new.items() >= old.items() for old, new in zip(ratings, now, strict=True))
    assert cli("study", "report", "study", "--html", "study.html").code == 0
