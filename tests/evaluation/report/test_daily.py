import json
import time

import pytest

from tests.recordings import START, make_answer, make_recording
from think2 import Run
from think2.evaluation.runs.feedback import Feedback
from think2.evaluation.runs.store import annotating
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.evidence import Evidence, MonitorResult
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.records.trace import Usage

HOUR = 3600
RIGHT, WRONG = (Feedback(correct, None, None, False) for correct in (True, False))
SAMPLED = Feedback(True, None, None, True)
FAULT = Finding(check="arithmetic", passed=False, message="2 + 2 is 4.")


@pytest.fixture(autouse=True)
def zone():
    def move_to(name):
        patch.setenv("TZ", name)
        time.tzset()

    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set")
    with pytest.MonkeyPatch.context() as patch:
        move_to("UTC")
        yield move_to
    time.tzset()


def repaired(cost=0.01, **row):
    """A faulty reply and its repair. Each has 30 tokens, and the whole takes 2 seconds."""
    answer = make_answer(Query(messages=({"role": "user", "content": "?"},), kind="text", form="open"), cost=cost)
    [call], faulty = answer.trace.calls, {"arithmetic": MonitorResult(verdict="doubts", faults=1)}
    attempts = [
        Attempt(call=0, value=None, evidence=Evidence(rung="draft", answer="#0", monitors=faulty)),
        Attempt(call=1, value=None, evidence=Evidence(rung="draft", answer="#1", repairs=0)),
    ]
    calls = [call, call.model_copy(update={"index": 1})]
    trace = answer.trace.model_copy(update={"calls": calls, "attempts": attempts, "answer_call": 1})
    usage = Usage(prompt_tokens=40, completion_tokens=20, calls=2, seconds=2, cost=cost and 2 * cost)
    return {"answer": answer.model_copy(update={"trace": trace, "usage": usage, "status": "checked"}), **row}


@pytest.fixture
def recording(tmp_path):
    late, doubtful = START + 23 * HOUR, {"status": "doubtful", "cost": 0.01}
    rows = [
        repaired(feedback=RIGHT),
        doubtful | {"feedback": WRONG},
        doubtful | {"feedback": WRONG},
        doubtful | {"feedback": SAMPLED, "time": late},
        doubtful | {"stop_reason": "call_withheld", "findings": [FAULT], "feedback": RIGHT, "time": late},
        {"status": "abstained", "cost": 0.01, "time": late + 2 * HOUR},
        repaired(time=late + 2 * HOUR),
    ]
    return make_recording(tmp_path / "shop", rows)


def test_each_day_has_its_statuses_catches_precision_and_cost(recording, cli, monkeypatch):
    monkeypatch.setattr("think2.evaluation.runs.shared.SharedValues.unpack", None)  # no trace is read
    report = json.loads(cli("report", recording, "--json").out)
    assert report == Run(recording).report()
    first, second = report["days"]
    assert (report["time_zone"], first["day"], second["day"]) == ("UTC", "2026-01-01", "2026-01-02")
    assert first["statuses"] == {"checked": 1, "unchecked": 0, "doubtful": 4, "abstained": 0}
    assert first["faults_caught"] == {"repaired": 1, "corrected": 0, "withheld": 1}
    assert (second["faults_caught"]["withheld"], second["withheld_unsure"]) == (0, 1)
    marks = first["feedback"]
    assert marks.pop("marked") == 5
    shares = {name: (share["count"], share["total"]) for name, share in marks.items()}
    assert shares == {"precision": (2, 3), "others_wrong": (0, 1), "fixes_right": (1, 1), "sample_wrong": (0, 1)}
    assert second["feedback"]["precision"] is None
    assert report["total"]["first_reply"] == {"cost": 0.07, "tokens": 210, "seconds": 3.5}
    assert report["total"]["added"] == {"cost": 0.02, "tokens": 60, "seconds": 3.0}


def test_days_are_those_of_the_local_time_zone(recording, zone):
    zone("NPT-5:45")
    make_recording(recording, [{"time": START + 18.25 * HOUR + second} for second in (-1, 0)])
    report = Run(recording).report()
    assert (report["time_zone"], [day["answers"] for day in report["days"]]) == ("NPT", [4, 5])


def test_an_answer_that_is_deleted_leaves_the_report(recording):
    with annotating(recording) as store, store.transaction():
        store.db.execute("DELETE FROM results WHERE item <= 5")
    report = Run(recording).report()
    assert [(day["day"], day["answers"]) for day in report["days"]] == [("2026-01-02", 2)]


def test_the_terminal_and_the_page_end_with_whether_it_pays(recording, cli, tmp_path):
    done = cli("report", recording, "--html", tmp_path / "page.html")
    conclusion, page = Run(recording).report()["conclusion"], (tmp_path / "page.html").read_text()
    assert " ".join(done.out.split()).endswith(conclusion)
    assert conclusion in page
    for text in ("Day (UTC)", "2026-01-02", "66.7", "2 of 3", "+29%", "1 answer withheld with no confirmed fault"):
        assert text in done.out
        assert text in page
    assert "Give it alone" in cli("report", recording, recording).err


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([], "Nothing has been recorded yet."),
        ([{}], "added 0 tokens and caught no fault, so it has not paid so far."),
        ([{"status": "doubtful"}], "so any gain lies in the 1 answer that it doubted."),
        ([repaired(), {"cost": 1}], "at a cost of 0.0100 for each, which pays if a fault costs you more, but no"),
        ([repaired(), repaired(cost=None)], "2 faults, at 30 tokens for each"),
        ([repaired(feedback=RIGHT)], "and feedback calls 1 of 1 marked fix right."),
        ([repaired(feedback=RIGHT), repaired(feedback=WRONG)], "only 1 of 2 marked fixes right, so it is not shown"),
        ([repaired(), {"status": "doubtful"}], "It also flagged 1 answer as doubtful, none marked."),
        (
            [repaired(), {"feedback": RIGHT}, *[{"status": "doubtful", "feedback": WRONG}] * 2],
            "feedback confirms 2 of the 2 marked as wrong, against 0 of 1 other answers.",
        ),
    ],
    ids=["empty", "nothing", "doubts", "unconfirmed", "unpriced", "confirmed", "refuted", "flagged", "proved"],
)
def test_the_conclusion_claims_no_more_than_the_feedback_shows(tmp_path, cli, rows, said):
    assert said in " ".join(cli("report", make_recording(tmp_path / "run", rows)).out.split())
