"""Cache marks on their way upstream, and cached tokens on their way back."""

import json

import anthropic
import pytest

from tests.proxy.replies import asking
from tests.proxy.test_messages import ask
from tests.proxy.test_responses import respond
from tests.scripted import Say

MARK = {"cache_control": {"type": "ephemeral"}}
FOR_AN_HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
WEATHER = {"name": "weather", "parameters": {"type": "object"}}
CALL = {"id": "call_a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
USE = {"type": "tool_use", "id": "call_a", "name": "weather", "input": {}}
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
IMAGE_PART = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CAT = "<document>\nMeow.\n</document>"


def text(words, mark=None):
    return {"type": "text", "text": words, **(mark or {})}


@pytest.fixture(autouse=True)
def caching(server):
    server.script(Say("It is sunny.", usage=(1000, 10), cached=800))


@pytest.fixture(params=["think2", "think2/plain"])
def sent(request, proxy, server):
    """The first request that the upstream gets."""

    def sent(route, **body):
        reply = proxy.raw(f"/v1/{route}", {"model": request.param, **body})
        assert reply.status == 200, reply.text
        return server.requests[0]

    return sent


def test_a8_marks_in_a_messages_tool_loop_go_upstream(sent):
    body = sent(
        "messages",
        max_tokens=200,
        tools=[{"name": "weather", "input_schema": {"type": "object"}} | FOR_AN_HOUR],
        system=[text("Be brief.", FOR_AN_HOUR)],
        messages=[
            {"role": "user", "content": [text("How is the weather?")]},
            {"role": "assistant", "content": [text("I will look.", MARK), USE | MARK]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_a", "content": "sunny"} | MARK]},
        ],
    )
    assert body["tools"] == [{"type": "function", "function": WEATHER} | FOR_AN_HOUR]
    assert body["messages"] == [
        {"role": "system", "content": [text("Be brief.", FOR_AN_HOUR)]},
        {"role": "user", "content": "How is the weather?"},
        {"role": "assistant", "content": [text("I will look.", MARK)], "tool_calls": [CALL | MARK]},
        {"role": "tool", "tool_call_id": "call_a", "content": "sunny"} | MARK,
    ]


@pytest.mark.parametrize(
    ("blocks", "content"),
    [
        ([text("A"), text("B")], "A\n\nB"),
        ([text("A"), text("B", {"cache_control": None})], "A\n\nB"),
        ([text("A"), text("B", MARK)], [text("A\n\nB", MARK)]),
        ([text("A", FOR_AN_HOUR), text("B", MARK), text("C")], [text("A", FOR_AN_HOUR), text("B", MARK), text("C")]),
        ([PICTURE | MARK, text("A")], [IMAGE_PART | MARK, text("A")]),
        ([{"type": "document", "source": {"type": "text", "data": "Meow."}} | MARK], [text(CAT, MARK)]),
        ([{"type": "document", "source": {"type": "content", "content": [text("Meow.", MARK)]}}], [text(CAT, MARK)]),
        ([{"type": "search_result", "content": [text("Meow.")]} | MARK], [text(CAT, MARK)]),
    ],
)
def test_a8_content_is_a_list_where_it_is_marked(proxy, server, blocks, content):
    assert proxy.raw("/v1/messages", asking(blocks, model="think2/plain", max_tokens=200)).status == 200
    assert server.requests[0]["messages"] == [{"role": "user", "content": content}]


def test_a8_marks_inside_a_tool_result_are_kept(proxy, server):
    result = {"type": "tool_result", "tool_use_id": "call_a", "content": [text("sunny", FOR_AN_HOUR), PICTURE | MARK]}
    assert proxy.raw("/v1/messages", asking([result], model="think2/plain", max_tokens=200)).status == 200
    assert server.requests[0]["messages"] == [
        {"role": "tool", "tool_call_id": "call_a", "content": "sunny"} | FOR_AN_HOUR,
        {"role": "user", "content": [IMAGE_PART | MARK]},
    ]


def test_a8_a_mark_that_is_no_object_is_refused_by_name(proxy, server):
    reply = proxy.raw("/v1/messages", asking([text("Hi", {"cache_control": "yes"})], max_tokens=200))
    assert (reply.status, server.requests) == (400, [])
    assert "messages[0].content[0].cache_control" in reply.text


MARKED_TOOLS = [{"type": "function", "function": WEATHER} | FOR_AN_HOUR]
MARKED_CHAT = [
    {"role": "system", "content": "Be brief."} | FOR_AN_HOUR,
    {"role": "user", "content": [IMAGE_PART | MARK, text("What is this?")]},
    {"role": "user", "content": [text("How is the weather?", MARK)]},
    {"role": "assistant", "content": None, "tool_calls": [CALL | MARK]},
    {"role": "tool", "tool_call_id": "call_a", "content": "sunny"} | MARK,
]


def test_a8_marks_pass_through_chat_untouched(sent):
    body = sent("chat/completions", messages=MARKED_CHAT, tools=MARKED_TOOLS)
    assert (body["messages"], body["tools"]) == (MARKED_CHAT, MARKED_TOOLS)


def test_a8_marks_pass_through_responses(sent):
    image = {"type": "input_image", "image_url": IMAGE_PART["image_url"]["url"]}
    items = [
        {"role": "system", "content": "Be brief."} | FOR_AN_HOUR,
        {"role": "user", "content": [image | MARK, {"type": "input_text", "text": "What is this?"}]},
        {"role": "user", "content": [{"type": "input_text", "text": "How is the weather?"} | MARK]},
        {"type": "function_call", "call_id": "call_a", "name": "weather", "arguments": "{}"} | MARK,
        {"type": "function_call_output", "call_id": "call_a", "output": "sunny"} | MARK,
    ]
    body = sent("responses", input=items, tools=[{"type": "function"} | WEATHER | FOR_AN_HOUR])
    assert (body["messages"], body["tools"]) == (MARKED_CHAT, MARKED_TOOLS)


def test_a8_chat_reports_the_cached_tokens_of_every_call(proxy, server, stream):
    server.script(Say("The final answer is 7.", usage=(1000, 10), cached=800))
    usage, calls = proxy.reply(model="think2/vote", stream=stream).usage, len(server.requests)
    assert calls > 1
    assert (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens) == (1000 * calls, 800 * calls)


def test_a8_responses_reports_cached_tokens(proxy, stream):
    usage = respond(proxy, stream, input="Hello").usage
    assert (usage.input_tokens, usage.input_tokens_details.cached_tokens) == (1000, 800)


@pytest.mark.parametrize(("cached", "counts"), [(800, (200, 800)), (None, (1000, 0))])
def test_a8_messages_leaves_cached_tokens_out_of_the_input(proxy, server, stream, cached, counts):
    server.script(Say("Hi.", usage=(1000, 10), cached=cached))
    with anthropic.Anthropic(base_url=f"http://127.0.0.1:{proxy.port}", api_key="unused") as sdk:
        usage = ask(sdk, "Hello", stream=stream)[0].usage
    assert (usage.input_tokens, usage.cache_read_input_tokens) == counts


def test_a8_metrics_and_the_log_count_cached_tokens_and_their_cost(capsys, start):
    proxy = start({"input_price": 100, "cached_input_price": 10, "output_price": 200})
    proxy.raw(body=asking("Hello"))
    metrics = proxy.raw("/metrics").text.splitlines()
    assert {"think2_cached_tokens_total 800.0", "think2_cost_total 0.03"} <= set(metrics)
    line = json.loads(capsys.readouterr().err)
    assert (line["prompt_tokens"], line["cached_tokens"], line["cost"]) == (1000, 800, 0.03)
