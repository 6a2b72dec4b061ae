"""The caller's messages, marks and fields reach a server as they came, unless it refuses them."""

import copy
import json

import pytest

from tests import servers
from tests.scripted import Fail
from tests.servers import ANSWER, events, refuse
from think2 import errors
from think2.models.base import Request
from think2.models.completion import complete
from think2.models.server import ServerModel
from think2.settings import Endpoint

CHAT = [{"role": "user", "content": "What is 2 + 2?"}]
MARK = {"cache_control": {"type": "ephemeral"}}
LATE = [{"role": "system", "content": "Be brief."}, *CHAT, {"role": "developer", "content": "It is Monday."}]


@pytest.fixture
async def call(server):
    models = {}

    async def call(name="scripted", **fields):
        """Leaves only this call's requests on the server."""
        model = models.setdefault(name, ServerModel(Endpoint(name, (server.url,)), timeout=5, retries=0))
        server.requests.clear()
        return await complete(model, Request(**{"messages": CHAT} | fields))

    yield call
    for model in models.values():
        await model.aclose()


def wants_system_first(refusal):
    return lambda body: ANSWER if all(m["role"] == "user" for m in body["messages"][1:]) else refusal


async def test_a6_a_late_system_turn_is_sent_as_it_came(server, call):
    server.script(ANSWER)
    await call(messages=LATE)
    assert [body["messages"] for body in server.requests] == [LATE]


@pytest.mark.parametrize(
    "refusal",
    [
        refuse("Error: Jinja Exception: System message must be at the beginning.", 500, type="server_error"),
        refuse("System message must be at the beginning.", type="BadRequestError"),
        refuse("Conversation roles must alternate user/assistant/user/assistant/..."),
        refuse("Unexpected role 'system' after role 'user'"),
    ],
)
async def test_a6_a_refused_system_turn_is_folded_into_the_first_from_then_on(server, call, refusal, caplog):
    server.script(wants_system_first(refusal))
    assert (await call(messages=LATE, seed=1)).text == ANSWER
    for thinking in (None, True):
        await call(messages=LATE, seed=1, thinking=thinking)
        (body,) = server.requests
        assert body["messages"] == [{"role": "system", "content": "Be brief.\n\nIt is Monday."}, *CHAT]
        assert body["seed"] == 1
    assert not caplog.messages


async def test_a6_folding_keeps_cache_marks(server, call):
    server.script(wants_system_first(refuse("System message must be at the beginning.")))
    brief, monday = ({"type": "text", "text": text, **MARK} for text in ("Be brief.", "Monday."))
    await call(
        messages=[{"role": "system", "content": [brief]}, *CHAT, {"role": "system", "content": "Monday."} | MARK]
    )
    assert server.requests[-1]["messages"] == [{"role": "system", "content": [brief, monday]}, *CHAT]


async def test_a6_a_refusal_of_a_field_in_another_role_folds_nothing(server, call):
    server.script(servers.groq)
    await call(messages=[*CHAT, {"role": "assistant", "content": "4", "refusal": "No."}, *LATE])
    assert server.requests[-1]["messages"][2:] == LATE


async def test_a6_another_500_folds_nothing(server, call):
    server.script(Fail(500, "Out of memory."))
    with pytest.raises(errors.TransportError):
        await call(messages=LATE, seed=1)
    assert len(server.requests) == 1


async def test_a13_a_cap_that_is_reached_with_a_400_is_a_reply_cut_off(server, call):
    server.script(servers.openai)
    done = await call("gpt-5-mini", max_tokens=8, thinking=False)
    assert (done.text, done.finish_reason, done.completion_tokens, done.omitted) == ("", "length", 8, ())
    assert len(server.requests) == 1
    assert (await call("gpt-5-mini", max_tokens=2048, thinking=False)).text == ANSWER


@pytest.mark.parametrize(
    ("model", "optional"),
    [
        ("gpt-5.1", {"reasoning_effort": "high"}),
        ("claude-opus-4-7", {"thinking": {"type": "adaptive"}, **MARK}),
        ("scripted", {"reasoning": {"enabled": True}, "chat_template_kwargs": {"budget": 5}, "user": None}),
    ],
)
@pytest.mark.parametrize("thinking", [None, True, False])
async def test_optional_fields_are_sent_as_given_over_the_switch(server, call, model, optional, thinking, caplog):
    server.script(ANSWER)
    await call(model, optional=optional, thinking=thinking, max_tokens=100)
    (body,) = server.requests
    assert {name: body[name] for name in optional} == optional
    assert not caplog.messages


@pytest.mark.parametrize(("thinking", "fallback"), [(True, "medium"), (None, None)])
async def test_a_refused_value_is_dropped_with_one_warning_and_other_values_are_not(
    server, call, thinking, fallback, caplog
):
    reason = "'reasoning_effort' does not support 'max' with this model."
    server.script(lambda body: refuse(reason) if body.get("reasoning_effort") == "max" else ANSWER)
    for _ in range(2):
        await call("gpt-5.1", thinking=thinking, seed=1, optional={"user": "ann", "reasoning_effort": "max"})
    (body,) = server.requests
    assert (body.get("reasoning_effort"), body["user"], body["seed"]) == (fallback, "ann", 1)
    assert ["'reasoning_effort'" in said for said in caplog.messages] == [True]
    await call("gpt-5.1", thinking=thinking, optional={"reasoning_effort": "high"})
    assert [body["reasoning_effort"] for body in server.requests] == ["high"]


async def test_refused_adaptive_thinking_falls_back_to_a_budget(server, call):
    server.script(servers.anthropic)
    done = await call("claude-sonnet-4-5", thinking=True, max_tokens=4000, optional={"thinking": {"type": "adaptive"}})
    assert (done.sent["thinking"], done.omitted) == ({"type": "enabled", "budget_tokens": 3000}, ())


async def test_a_budget_that_is_refused_for_one_cap_is_sent_with_a_larger_one(server, call):
    server.script(servers.anthropic)
    optional = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
    calls = [await call("claude-sonnet-4-5", max_tokens=cap, optional=optional) for cap in (100, 4000)]
    assert ["thinking" in done.sent for done in calls] == [False, True]


async def test_a_required_field_is_not_dropped(server, call):
    server.script(servers.xai)
    with pytest.raises(errors.ModelError, match="reasoningEffort"):
        await call(optional={"reasoning_effort": "high"}, required=frozenset(["reasoning_effort"]))


async def test_a_bad_request_costs_later_ones_no_optional_field(server, call):
    server.script(refuse("Invalid argument."))
    with pytest.raises(errors.ModelError):
        await call(optional={"user": "ann"})
    server.script(ANSWER)
    assert (await call(optional={"user": "ann"})).sent == {"user": "ann"}


def marked(mark):
    stock = {"name": "stock", "parameters": {"type": "object", "properties": {"cache_control": {"type": "string"}}}}
    asked = {"id": "call_1", "type": "function", "function": {"name": "stock", "arguments": "{}"}, **mark}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Any left?", **mark}]},
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "call_1", "content": "4", **mark},
    ]
    return {"messages": messages, "extra": {"tools": [{"type": "function", "function": stock, **mark}]}}


def as_sent(body):
    return {"messages": body["messages"], "extra": {"tools": body["tools"]}}


async def test_cache_marks_pass_untouched(server, call):
    server.script(ANSWER)
    await call(**marked(MARK))
    assert as_sent(server.requests[0]) == marked(MARK)


@pytest.mark.parametrize("optional", [{}, MARK])
async def test_cache_marks_are_stripped_for_a_server_that_does_not_know_them(server, call, optional):
    refusal = refuse("property 'cache_control' is unsupported")
    server.script(lambda body: refusal if "ephemeral" in json.dumps(body) else ANSWER)
    fields = copy.deepcopy(marked(MARK))
    for _ in range(2):
        await call(**fields, optional=optional)
    assert [as_sent(body) for body in server.requests] == [marked({})]
    assert fields == marked(MARK)


async def test_too_many_marks_in_one_request_do_not_cost_the_next_its_marks(server, call):
    server.script(refuse("A maximum of 4 blocks with cache_control may be provided. Found 5."), ANSWER)
    for mark in ({}, MARK):
        await call(**marked(MARK))
        assert as_sent(server.requests[-1]) == marked(mark)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80}},
        {"prompt_tokens": 100, "prompt_cache_hit_tokens": 80, "prompt_cache_miss_tokens": 20},
        {"prompt_tokens": 100, "cache_read_input_tokens": 80, "prompt_tokens_details": {"cached_tokens": 0}},
        {"prompt_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15},
    ],
)
async def test_cached_tokens_are_read_under_each_name(server, call, usage):
    server.script(events({"content": ANSWER}, usage=usage))
    done = await call()
    assert (done.prompt_tokens, done.cached_tokens) == (100, 80)


async def test_a_late_system_turn_is_folded_for_a_model_whose_template_drops_it(server, call):
    server.script(ANSWER)
    await call("HuggingFaceTB/SmolLM3-3B", messages=LATE)
    assert "system" not in [message["role"] for message in server.requests[0]["messages"][1:]]
