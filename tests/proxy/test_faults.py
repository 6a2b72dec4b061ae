import openai
import pytest

from tests.proxy.replies import PROBLEM, SEVEN, events
from tests.scripted import Fail, Say

POEM = "Write a poem about rain."


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("fault", "status", "code", "tries"),
    [
        (Fail(429, error("slow down")), 429, "rate_limit_exceeded", 3),
        (Fail(401, error("bad key sk-upstream")), 401, "upstream_key_refused", 1),
        (Fail(400, error("maximum context length is 8")), 400, "context_length_exceeded", 1),
        (Fail(503, "<html>down</html>"), 503, "upstream_unavailable", 3),
        (Say(then=events(error("engine died", code=500))), 500, "upstream_unavailable", 3),
    ],
)
def test_an_upstream_error_keeps_its_class_and_is_not_retried_twice(start, server, stream, fault, status, code, tries):
    server.script(fault)
    with pytest.raises(openai.APIStatusError) as caught:
        start({"api_key": "sk-upstream"}).chat(stream=stream)
    assert (caught.value.status_code, caught.value.code, len(server.requests)) == (status, code, tries)
    assert "sk-upstream" not in caught.value.message
    assert "127.0.0.1" not in caught.value.message


def test_a_long_pause_is_left_to_the_client(proxy, server):
    server.script(Fail(429, error("slow down"), {"Retry-After": "30"}))
    with pytest.raises(openai.RateLimitError) as caught:
        proxy.sdk.with_options(max_retries=0).responses.create(model="think2", input="Hi")
    assert caught.value.response.headers["retry-after"] == "30"
    assert caught.value.response.headers["x-should-retry"] == "true"
    assert len(server.requests) == 1


def test_a_stalled_upstream_is_an_error(start, server):
    server.script(Say("never", pause=60))
    with pytest.raises(openai.InternalServerError, match="sent nothing"):
        start({"timeout": 0.1}).chat()


def test_content_that_was_sent_is_never_repeated(proxy, server):
    server.script(Say("Rain falls ", pause=0.05, then=events(error("engine died"))), "Other words.")
    seen = []
    with pytest.raises(openai.APIError, match="broke off"):
        seen.extend(chunk.choices[0].delta.content for chunk in proxy.chat(POEM, stream=True))
    assert "".join(seen) == "Rain falls "
    assert len(server.requests) == 1


@pytest.mark.parametrize(("broken", "on_doubt"), [("<think>It is 9", None), ("It is 9", "repair")])
def test_a_break_before_any_content_was_sent_is_mended(start, server, stream, broken, on_doubt):
    server.script(Say(broken, finish=None), SEVEN)
    reply = start(on_doubt=on_doubt).reply(stream=stream)
    assert (reply.content, reply.think2["status"], len(server.requests)) == (SEVEN, "checked", 2)


def test_a_draft_outlives_a_failed_rung(proxy, server, stream):
    server.script("The final answer is 7.", Fail(500))
    reply = proxy.reply(PROBLEM, stream=stream)
    assert (reply.content, reply.think2["status"], reply.think2["stop_reason"]) == (SEVEN, "doubtful", "model_error")


def test_one_bad_request_does_not_change_the_next(proxy, server):
    server.script(lambda body: Fail(400, error(f"bad input: {body}")) if "bad" in str(body) else "Rain.")
    with pytest.raises(openai.BadRequestError):
        proxy.chat("Write a bad poem.", stream=True)
    proxy.reply(POEM, stream=True)
    assert server.requests[-1]["stream_options"] == {"include_usage": True}


def test_a_failure_after_the_first_reply_does_not_show_the_upstreams_address(proxy, server):
    server.script("3 + 4 = 8. The final answer is 8.", Fail(503, "down"))
    reply = proxy.chat(PROBLEM)
    assert reply.think2["stop_reason"] == "model_error"
    assert "127.0.0.1" not in reply.model_dump_json()


@pytest.mark.parametrize("address", ["127.0.0.1:41351", "gpu-7.internal:8000", "localhost:8000"])
def test_a_bare_address_in_an_upstream_error_does_not_reach_the_caller(start, server, address):
    server.script(Fail(400, f"Backend {address} refused the model."))
    reply = start().raw("/v1/chat/completions", {"model": "think2", "messages": [{"role": "user", "content": "Hi"}]})
    assert (reply.status, address in reply.text, "refused the model" in reply.text) == (400, False, True)
