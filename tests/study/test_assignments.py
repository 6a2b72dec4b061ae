import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.study import made
from think2.errors import UsageError
from think2.evaluation import database
from think2.study import assignments, ratings, store


@pytest.fixture
def opened(tmp_path):
    return lambda pairs, **more: store.opened(made.study(tmp_path / "study", pairs, **more), writes=True)


def rate(study, token, **judgement):
    turn = assignments.status(study, token, more=True).current
    assignments.submit(study, token, turn.id, made.answers(turn.side, **judgement))
    return turn


def test_each_pair_gets_its_raters_on_opposite_sides(tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(n, wanted=1 + (n <= 5)) for n in range(1, 26)])
    with store.opened(made.rate_all(folder, lambda *_: {})) as study:
        found, progress = ratings.by_people(study), assignments.progress(study)
    assert [count for _, count, _ in progress.raters] == [10, 10, 10]
    assert len({(rating.pair.id, rating.side) for rating in found}) == len(found) == 30
    assert sum(rating.side == "a" for rating in found) == 15


def test_a_rater_gets_new_questions_first(opened):
    with opened([made.pair(1), made.pair(2, question=1), made.pair(3)]) as study:
        token = assignments.join(study)
        assert [rate(study, token).texts.question[0].text for _ in range(3)] == ["Number 1?", "Number 3?", "Number 2?"]


def test_the_first_submit_stands(opened):
    with opened([made.pair(1), made.pair(2)]) as study:
        token = assignments.join(study)
        assert assignments.status(study, token) == assignments.status(study, token)
        turn = rate(study, token, winner="baseline")
        assert assignments.submit(study, token, turn.id, made.answers(turn.side, "baseline"))
        assert not assignments.submit(study, token, turn.id, made.answers(turn.side, "tie"))
        assert [rating.winners["trust"] for rating in ratings.by_people(study)] == ["baseline"]
        with pytest.raises(UsageError, match="not given to you"):
            assignments.submit(
                study, assignments.join(study), assignments.status(study, token).current.id, made.answers()
            )


def test_an_abandoned_pair_goes_back_and_a_late_rating_is_kept(opened, monkeypatch):
    with opened([made.pair(1)]) as study:
        slow, other = assignments.join(study), assignments.join(study)
        held = assignments.status(study, slow).current
        assert assignments.status(study, other) == (0, 1, None, None, True)
        later = time.time() + assignments.HOLD_SECONDS + 1
        monkeypatch.setattr(assignments.time, "time", lambda: later)
        assert rate(study, other).side == held.side
        assignments.submit(study, slow, held.id, made.answers())
        assert assignments.progress(study).ratings == 2
        assert assignments.status(study, slow).code != assignments.status(study, other).code


def test_a_rater_is_not_closed_out_while_another_only_holds_the_last_pair(opened, monkeypatch):
    with opened([made.pair(1), made.pair(2)]) as study:
        idle, keen = assignments.join(study), assignments.join(study)
        assignments.status(study, idle)
        rate(study, keen)
        waiting = assignments.status(study, keen)
        assert (waiting.current, waiting.may_get_more, bool(waiting.code)) == (None, True, True)
        later = time.time() + assignments.HOLD_SECONDS + 1
        monkeypatch.setattr(assignments.time, "time", lambda: later)
        assert rate(study, keen).texts.question[0].text == "Number 1?"
        assert assignments.status(study, keen) == (2, 2, None, waiting.code, False)


def test_a_rater_with_a_completion_code_stays_finished(opened):
    with opened([made.pair(1), made.pair(2)]) as study:
        other, keen = assignments.join(study), assignments.join(study)
        assignments.status(study, other)
        rate(study, keen)
        code = assignments.status(study, keen).code
        assert (code, 1, True) in assignments.progress(study).raters
        assignments.withdraw(study, token=other)
        assert assignments.status(study, keen) == (1, 2, None, code, True)
        further = assignments.status(study, keen, more=True)
        assert (bool(further.current), further.code) == (True, code)
        assert assignments.progress(study).raters == [(code, 1, True)]


@pytest.mark.parametrize("gaps", [(40, 200, 10), (40, 86_400, 200, 10), (250, 1200)], ids=str)
def test_seconds_leave_out_time_away(opened, monkeypatch, gaps):
    now = 1e9
    monkeypatch.setattr(assignments.time, "time", lambda: now)
    with opened([made.pair(1)]) as study:
        token = assignments.join(study)
        for gap in gaps:
            turn = assignments.status(study, token).current
            now += gap
        assignments.submit(study, token, turn.id, made.answers())
        assert ratings.by_people(study)[0].seconds == 250


def test_withdrawal_leaves_nothing_in_the_files(opened, cli):
    with opened([made.pair(1), made.pair(2)], per_rater=1) as study:
        leaving, staying = assignments.join(study), assignments.join(study)
        rate(study, leaving, strategy=made.SOUND | {"awareness": "partial"})
        rate(study, staying)
        code = assignments.status(study, leaving).code
        assert "1 rating" in cli("study", "withdraw", study.folder, f" {code.lower()}").out
        assert (assignments.progress(study).ratings, assignments.progress(study).ratings_missing) == (1, 1)
        stored = b"".join(file.read_bytes() for file in study.folder.glob("*.sqlite*"))
        assert [text for text in (code, "partial", staying) if text.encode() in stored] == []
        with pytest.raises(assignments.UnknownRaterError):
            assignments.status(study, leaving)
        assert cli("study", "withdraw", study.folder, "").code == 2


@pytest.fixture
def version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / store.DATABASE)) as db:
        db.executescript(Path(__file__).with_name("study-v1.sql").read_text(encoding="utf-8"))
    return tmp_path


def test_a_study_of_version_1_still_opens(version_1, cli):
    people, model = json.loads(cli("study", "report", version_1, "--json").out)["panels"]
    assert (people["ratings"], people["wins"][-1]["rate"]["count"], model["source"]) == (3, 2, "model-labelled")
    with store.opened(version_1, writes=True) as study:
        rate(study, assignments.join(study))
        assert assignments.progress(study).ratings_missing == 0


@pytest.mark.parametrize(
    ("change", "said"), [("user_version = 2", "Upgrade think2"), ("application_id = 1", "not a think2 study")]
)
def test_other_databases_are_refused(version_1, cli, change, said):
    with closing(sqlite3.connect(version_1 / store.DATABASE)) as db:
        db.execute(f"PRAGMA {change}")
    assert said in cli("study", "export", version_1).err


def test_a_missing_or_damaged_study_is_named(tmp_path, cli):
    assert "is not a study" in cli("study", "serve", tmp_path).err
    (tmp_path / store.DATABASE).write_text("no database " * 100)
    assert "is damaged" in cli("study", "report", tmp_path).err


def test_a_read_only_study_is_not_read_without_the_ratings_in_its_log(opened, cli, monkeypatch):
    connect = database.connect

    def read_only(path, mode):
        if mode == "mode=ro":
            raise sqlite3.OperationalError("unable to open database file")
        return connect(path, mode)

    with opened([made.pair(1)]) as study:
        rate(study, assignments.join(study))
        monkeypatch.setattr(database, "connect", read_only)
        result = cli("study", "export", study.folder)
        assert (result.code, "permissions" in result.err) == (1, True)
    assert len(cli("study", "export", study.folder).out.splitlines()) == 1
