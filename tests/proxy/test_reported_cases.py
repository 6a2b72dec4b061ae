"""The failing inputs that were restated from public reports, each through the door that its report names."""

import json
from collections import Counter
from pathlib import Path

import pytest

import think2
from tests.proxy.replies import events
from tests.scripted import Fail, Say, last_text

REPORTS = Path(__file__).with_name("reported_cases.jsonl")
CASES = [json.loads(line) for line in REPORTS.read_text("utf-8").splitlines()]
STOCK = {"name": "stock", "parameters": {"type": "object"}}


def each(surface, having=None):
    chosen = [case for case in CASES if case["surface"] == surface and (having is None or having in case["input"])]
    return pytest.mark.parametrize(
        ("given", "allowed"),
        [
            pytest.param(case["input"], wanted["any_of"] if isinstance(wanted, dict) else [wanted], id=case["kind"])
            for case in chosen
            for wanted in [case["expected"]]
        ],
    )


def calling(*deltas):
    ending = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
    return Say(then=events(*({"choices": [{"delta": delta}]} for delta in deltas), ending))


@pytest.mark.needs("sandbox")
@each("grade")
def test_grading(given, allowed):
    assert think2.grade(**given) in allowed


@pytest.mark.needs("sandbox")
@each("eval-file")
def test_a_file(given, allowed, cli, server, tmp_path):
    (path := tmp_path / given["name"]).write_text(given["text"], encoding="utf-8")
    server.script(lambda body: next(reply for word, reply in given["replies"].items() if word in last_text(body)))
    result = cli("eval", path, "-s", "standard", "--out", tmp_path / "run", *server.flags)
    assert result.code == 0, result.err
    if "prompt_holds" in given:
        assert (given["prompt_holds"] in last_text(server.requests[0])) in allowed
    else:
        outcomes = Counter(row["outcome"] for row in think2.Run(tmp_path / "run").rows())
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
        assert counts + " (warned)" * (str(path) in result.err) in allowed


@each("ask")
def test_different_answers_do_not_agree(given, allowed, server):
    server.script(*given["replies"])
    answer = think2.ask(given["question"], kind=given["kind"], max_calls=2, **server.settings)
    assert len(server.requests) == 2
    assert answer.status != "checked"


@each("proxy", "upstream")
def test_a_reply_through_the_proxy(given, allowed, proxy, server):
    if "needs_back" not in given:
        server.script(given["upstream"])
        assert proxy.reply(given["question"], stream=given.get("stream", False)).content in allowed
        return

    def upstream(body):
        if body["messages"][-1]["role"] != "tool":
            return calling(given["upstream"])
        return "There are 4." if given["needs_back"] in json.dumps(body["messages"]) else Fail(400)

    server.script(upstream)
    turns = [{"role": "user", "content": given["question"]}]
    if given["api"] == "chat":
        tools = [{"type": "function", "function": STOCK}]
        turns.append(proxy.chat(turns, tools=tools).choices[0].message.model_dump(exclude_none=True))
        turns.append({"role": "tool", "tool_call_id": turns[-1]["tool_calls"][0]["id"], "content": "4"})
        assert proxy.reply(turns, tools=tools).content in allowed
    else:
        request = {"model": "think2", "tools": [{"type": "function", **STOCK}]}
        turns += proxy.raw("/v1/responses", request | {"input": turns}).json["output"]
        turns.append({"type": "function_call_output", "call_id": turns[-1]["call_id"], "output": "4"})
        assert proxy.sdk.responses.create(**request, input=turns).output_text in allowed


@each("proxy", "tool_deltas")
def test_tool_calls_stay_apart(given, allowed, proxy, server):
    server.script(calling(*({"tool_calls": calls} for calls in given["tool_deltas"])))
    calls = proxy.reply(given["question"], tools=[{"type": "function", "function": STOCK}]).tool_calls
    assert [call["function"]["arguments"] for call in calls] in allowed
