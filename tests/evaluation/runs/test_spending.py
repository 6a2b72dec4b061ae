import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest

import think2
from tests.scripted import Fail, Say, arithmetic, last_text
from tests.servers import events, refuse

ROWS = [{"question": f"What is {n} + 1000?", "answer": n + 1000} for n in range(40)]


@pytest.fixture
def evaluate(server, tmp_path):
    def evaluate(strategies=("cot",), concurrency=8, retries=4, rows=40, **options):
        with think2.Client(**server.settings, concurrency=concurrency, retries=retries) as client:
            return client.evaluate(ROWS[:rows], out=tmp_path / "run", strategies=list(strategies), **options)

    return evaluate


def outcomes(run):
    return Counter(row["outcome"] for row in run.rows())


class DraftThenThink:
    name = "draft-then-think"

    async def run(self, query, context):
        await context.call(context.prompt("cot"), thinking=False)
        return await context.conclude(await context.call(context.prompt("brown"), thinking=True))


@pytest.mark.parametrize("cap", [None, 15_000])
@pytest.mark.parametrize("concurrency", [16, 128])
def test_a_budget_is_passed_by_one_call_at_most(server, evaluate, concurrency, cap):
    paid = []

    def cheap_drafts(body):
        tokens = 15_000 if body["chat_template_kwargs"]["enable_thinking"] else 300
        paid.append(tokens)
        return Say(arithmetic(body), usage=(50, tokens - 50), pause=tokens / 1e6)

    server.script(cheap_drafts)
    run = evaluate([DraftThenThink()], concurrency, budget_tokens=50_000, max_tokens=cap)
    assert 50_000 <= sum(paid) < 50_000 + 15_000
    assert outcomes(run)["correct"] >= 3  # the budget went on whole items, not on everyone's draft


def test_capped_calls_still_run_side_by_side_under_a_budget(server, evaluate):
    together = threading.Barrier(8, timeout=20)
    server.script(arithmetic, *[lambda body: [together.wait(), arithmetic(body)][1]] * 8, arithmetic)
    assert outcomes(evaluate(budget_tokens=50_000, max_tokens=100, retries=0)) == {"correct": 40}


def test_thinking_that_a_cap_leaves_out_is_reserved_for_too(server, evaluate):
    usage = {"prompt_tokens": 50, "completion_tokens": 50, "total_tokens": 10_000}
    server.script(lambda body: events({"content": arithmetic(body)}, usage=usage))
    evaluate(concurrency=32, budget_tokens=50_000, max_tokens=100)
    assert len(server.requests) <= 6


@pytest.mark.parametrize(
    "delta", ['{"content": "%s"}', '{"reasoning": "%s"}', '{"tool_calls": [{"function": {"arguments": "%s"}}]}']
)
def test_broken_replies_count_against_the_budget_then_and_on_resume(server, evaluate, delta):
    server.script(Fail(200, 'data: {"choices": [{"delta": %s}]}\n\n' % (delta % ("word" * 10_000))))
    for _ in range(2):
        evaluate(budget_tokens=25_000)
        assert len(server.requests) == 3


def test_a_reply_that_broke_once_is_counted_once(server, evaluate, tmp_path):
    server.script(Say("word" * 1000, finish=None), arithmetic)
    (row,) = evaluate(limit=1).rows()
    with closing(sqlite3.connect(tmp_path / "run" / "run.sqlite")) as db:
        assert db.execute("SELECT sum(completion_tokens) FROM calls").fetchone() == (1005,)
    assert row["usage"]["completion_tokens"] == 1005


@pytest.mark.parametrize("fault", [Fail(404, "Not Found"), Fail(302), refuse("No healthy deployment.")])
def test_a_servers_failure_is_never_the_models_answer(server, evaluate, fault):
    server.script(arithmetic, lambda body: fault if "7 + 1000" in last_text(body) else arithmetic(body))
    assert outcomes(evaluate(concurrency=1, retries=0)).keys() == {"correct", "error"}
    server.script(arithmetic)
    assert outcomes(evaluate()) == {"correct": 40}


@pytest.mark.parametrize("strategy", ["auto", "vote"])
@pytest.mark.parametrize("fault", [Fail(404, "Not Found"), Fail(200, "<html>Down for maintenance</html>")])
def test_a_failure_after_the_draft_does_not_leave_the_draft_as_the_answer(server, evaluate, strategy, fault):
    asked = []

    def fails_after_a_wrong_draft(body):
        if "is 7 + 1000" not in str(body["messages"]):
            return arithmetic(body)
        asked.append(body)
        return fault if len(asked) > 1 else "The final answer is 5."

    server.script(fails_after_a_wrong_draft)
    assert outcomes(evaluate([strategy], retries=0, rows=12)) == {"correct": 11, "error": 1}
    server.script(arithmetic)
    assert outcomes(evaluate([strategy], rows=12)) == {"correct": 12}


def test_a_gateway_that_loses_its_route_for_a_moment_is_retried(server, evaluate):
    server.script(arithmetic, *[Fail(404, "Not Found")] * 3, arithmetic)
    assert outcomes(evaluate(concurrency=1, limit=5)) == {"correct": 5}


def test_a_failure_that_an_earlier_release_stored_as_no_answer_is_retried(evaluate, tmp_path):
    evaluate(limit=3)
    with closing(sqlite3.connect(tmp_path / "run" / "run.sqlite")) as db, db:
        error = "http://gateway/v1 is no chat endpoint (404: Not Found). Check --base-url; most end in /v1."
        db.execute("UPDATE results SET outcome = 'no_answer', answer = NULL, error = ?", (error,))
    assert outcomes(evaluate(limit=3)) == {"correct": 3}
