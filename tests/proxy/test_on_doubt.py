import json
from types import SimpleNamespace

import openai
import pytest

from tests.judges import UNSURE, apart_from_judge, judge, with_judge
from tests.proxy.replies import REFUND, SHOP_TOOLS, TOOLS, call_to, calling, calling_all, calling_tools
from tests.proxy.test_messages import ask, connect  # noqa: F401
from tests.proxy.test_responses import respond
from tests.scripted import Say

POLICY = "You answer for a shop. Items may be returned within 45 days of delivery, for a full refund."
INVENTED, RIGHT = "You may return items within 30 days.", "Items may be returned within 45 days."
WRONG = "Items may be returned within 45 days, and 45 - 9 = 30 days."
BAD, GOOD = call_to("refund", order_id="B-7734", amount=63), call_to("refund", order_id="A-1001", amount=63)
SORRY = "Please ask our staff."
FUNCTION = SHOP_TOOLS[0]["function"]


@pytest.fixture(params=["chat", "responses", "messages"])
def send(request, start, stream, connect):  # noqa: F811
    """The same view of a reply in each API, through its real client."""
    proxy = start({"effort": "low"}, block_reply=SORRY)

    def send(question, on_doubt, *, tools=False):
        extra = {"extra_body": {"think2": {"on_doubt": on_doubt}}}
        if request.param == "chat":
            messages = [{"role": "system", "content": POLICY}, {"role": "user", "content": question}]
            reply = proxy.reply(messages, stream=stream, **extra, **({"tools": SHOP_TOOLS} if tools else {}))
            text, report, shown = reply.content, reply.think2, reply.reasoning_content
            calls = [json.loads(call["function"]["arguments"]) for call in reply.tool_calls]
        elif request.param == "responses":
            extra |= {"tools": [{"type": "function", "strict": False, **FUNCTION}]} if tools else {}
            reply = respond(proxy, stream, input=question, instructions=POLICY, **extra)
            text, report, shown = reply.output_text, reply.think2, str(reply.output)
            calls = [json.loads(item.arguments) for item in reply.output if item.type == "function_call"]
        else:
            extra |= {"tools": [{"name": "refund", "input_schema": FUNCTION["parameters"]}]} if tools else {}
            reply, report = ask(connect(proxy), question, stream=stream, system=POLICY, **extra)
            text, shown = "".join(block.text for block in reply.content if block.type == "text"), str(reply.content)
            calls = [block.input for block in reply.content if block.type == "tool_use"]
        orders = [call["order_id"] for call in calls]
        return SimpleNamespace(said=(text, orders, report["status"]), report=report, shown=shown)

    return send


def test_an_answer_is_reported_repaired_or_blocked(send, server):
    question = "Tell me about returns."
    server.script(with_judge(UNSURE, WRONG, RIGHT))
    assert send(question, "report").said == (WRONG, [], "doubtful")
    assert "A check of your reply" not in str(server.requests)
    for mode in ("repair", "block"):
        server.script(with_judge(UNSURE, WRONG, RIGHT))
        assert send(question, mode).said == (RIGHT, [], "unchecked")
    server.script(WRONG)
    blocked = send(question, "block")
    assert blocked.said == (SORRY, [], "doubtful")
    assert (blocked.report["stop_reason"], "30 days" in blocked.shown) == ("blocked", False)
    assert any(not finding["passed"] for finding in blocked.report["findings"])


def test_a_suspicion_is_blocked_but_not_repaired(send, server):
    server.script(INVENTED)
    assert send("Tell me about returns.", "repair").said == (INVENTED, [], "doubtful")
    blocked = send("Tell me about returns.", "block")
    assert (blocked.said, "30 days" in blocked.shown) == ((SORRY, [], "doubtful"), False)
    assert len(apart_from_judge(server)) == 2


def test_a_call_is_reported_repaired_or_blocked(send, server):
    for mode, order, status in (("report", "B-7734", "doubtful"), (None, "A-1001", "unchecked")):
        server.script(calling(BAD), calling(GOOD))
        assert send(REFUND, mode, tools=True).said == ("", [order], status)
    server.script(calling(BAD, "Refunding."))
    withheld = send(REFUND, "repair", tools=True)
    assert (withheld.said[1:], withheld.report["stop_reason"]) == (([], "doubtful"), "call_withheld")
    assert "Refunding" not in withheld.said[0]
    assert send(REFUND, "block", tools=True).said == (SORRY, [], "doubtful")


@pytest.mark.parametrize(("on_doubt", "question"), [(None, "Write a poem."), ("report", "How many pens are 3 + 4?")])
def test_the_first_words_arrive_before_the_model_has_finished(start, server, on_doubt, question):
    server.script(Say("word " * 1000, pause=0.05))
    with start(on_doubt=on_doubt).chat(question, stream=True) as chunks:
        assert next(chunk for chunk in chunks if chunk.choices[0].delta.content)
    assert server.hung_up.wait(20)


def test_words_that_were_streamed_stand_before_what_replaces_a_call(proxy, server):
    server.script(calling(BAD, "One moment."), calling(GOOD, "Sorry about that."))
    reply = proxy.reply(REFUND, tools=SHOP_TOOLS, stream=True)
    assert (reply.content, reply.tool_calls) == ("One moment.", [GOOD])
    server.script(calling(BAD, "One moment."), "Which order?")
    reply = proxy.reply("Refund my order.", tools=SHOP_TOOLS, stream=True)
    assert (reply.content, reply.tool_calls, reply.finish) == ("One moment.\n\nWhich order?", [], "stop")


@pytest.mark.parametrize("model", ["think2", "think2/vote"])
def test_a_demanded_call_is_checked_too(proxy, server, stream, model):
    server.script(calling(BAD), calling(GOOD))
    assert proxy.reply(REFUND, model, tools=SHOP_TOOLS, tool_choice="required", stream=stream).tool_calls == [GOOD]
    assert {request["tool_choice"] for request in apart_from_judge(server)} == {"required"}


@pytest.mark.parametrize(
    ("fields", "said", "fault"),
    [
        ({"tool_choice": "none"}, calling(GOOD), "No tool may be called"),
        ({"tool_choice": "required"}, "Done.", "must call one"),
        ({"tool_choice": {"type": "function", "function": {"name": "weather"}}}, calling(GOOD), "Only weather may"),
        (
            {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": TOOLS}}},
            calling(GOOD),
            "Only weather may",
        ),
        ({"parallel_tool_calls": False}, calling_tools(), "only one at a time"),
    ],
)
def test_a_server_that_ignores_the_choice_of_tools_is_found_out(start, server, fields, said, fault):
    server.script(said)
    reply = start(on_doubt="block").reply(REFUND, tools=[*SHOP_TOOLS, *TOOLS], **fields)
    assert (reply.tool_calls, reply.think2["stop_reason"]) == ([], "blocked")
    assert fault in reply.think2["findings"][0]["message"]


def test_a_call_that_runs_ahead_of_a_look_up_is_dropped_with_no_repair(proxy, server, stream):
    def delivered(*calls):
        server.script(with_judge(UNSURE, calling_all(*calls), "Which order?"))
        server.requests.clear()
        reply = proxy.reply(f"Get the weather in Oslo. {REFUND}", tools=[*SHOP_TOOLS, *TOOLS], stream=stream)
        return [call["function"]["name"] for call in reply.tool_calls], len(apart_from_judge(server)), reply.finish

    look_up = call_to("weather", city="Oslo")
    assert delivered(look_up, BAD) == (["weather"], 1, "tool_calls")
    assert delivered(BAD, look_up) == delivered(GOOD, BAD) == ([], 2, "stop")


def test_json_is_blocked_with_a_refusal_and_a_request_may_choose_otherwise(start, server, stream):
    proxy, wrong = start(on_doubt="block"), '{"total": 100}'
    server.script(with_judge(judge(lambda _: "<q>Total: $108.00</q> contradicted"), wrong))
    asked = {"question": "Extract:\nSubtotal: $100.00\nTotal: $108.00", "response_format": {"type": "json_object"}}
    blocked = proxy.reply(**asked, stream=stream, extra_body={"think2": {"block_reply": SORRY}})
    assert (blocked.content, blocked.refusal, blocked.think2["parsed"]) == ("", SORRY, None)
    reported = proxy.reply(**asked, stream=stream, extra_body={"think2": {"on_doubt": "report"}})
    assert (reported.content, reported.think2["status"]) == (wrong, "doubtful")


def test_a_local_time_is_delivered_unchanged_and_is_never_checked(start, server):
    proxy, question = start(on_doubt="block"), "Book 4 March 2025 at 10:30."
    schema = {"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}}
    as_call = {"tools": [{"type": "function", "function": {"name": "book", "parameters": schema}}]}
    as_json = {"response_format": {"type": "json_schema", "json_schema": {"name": "slot", "schema": schema}}}
    call, text = call_to("book", at="2025-03-04T10:30:00"), '{"at": "2025-03-04T10:30:00"}'
    for said, fields in ((calling(call), as_call), (text, as_json)):
        server.script(with_judge(judge(lambda _: "<q>4 March 2025 at 10:30</q> supported"), said))
        server.requests.clear()
        reply = proxy.reply(question, **fields)
        assert (reply.content or reply.tool_calls[0]["function"]) in (text, call["function"])
        assert (reply.think2["status"], len(apart_from_judge(server))) == ("unchecked", 1)
        assert "lacks the UTC offset" in str(reply.think2["findings"])


def test_a_sloppy_tool_schema_does_not_break_an_application(proxy, server):
    server.script(calling(GOOD))
    tools = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "dict"}}}]
    reply = proxy.reply(REFUND, tools=tools)
    assert (reply.tool_calls, reply.think2["status"]) == ([GOOD], "unchecked")
    assert "only partly checked" in reply.think2["findings"][0]["message"]


def test_an_unknown_mode_is_refused(proxy, cli, server):
    with pytest.raises(openai.BadRequestError, match="on_doubt"):
        proxy.chat(extra_body={"think2": {"on_doubt": "ignore"}})
    result = cli("serve", "--on-doubt", "ignore", *server.flags)
    assert (result.code, "report, repair or block" in result.err) == (2, True)


def test_block_fails_closed_when_the_judge_agrees_to_anything(start, server):
    server.script(with_judge(judge(lambda _: "supported", heeds_controls=False), RIGHT))
    messages = [{"role": "system", "content": POLICY}, {"role": "user", "content": "How long do I have?"}]
    assert start(on_doubt="block", block_reply=SORRY).reply(messages).content == SORRY
    reply = start().reply(messages)
    assert (reply.content, reply.think2["stop_reason"]) == (RIGHT, "check_skipped")
