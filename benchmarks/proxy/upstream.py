"""An upstream that costs next to nothing. Words in the question choose how it behaves."""

import asyncio
import itertools
import json
import random
import re
import time

REPLY = (
    "Of order NUMBER: There are 3 boxes with 4 pens in each, so we multiply. That gives 3 * 4 = 12 pens. Then 5 more "
    "pens are added to those, which makes 12 + 5 = 17 pens in all. The final answer is 17."
)
STORY = (
    "Once there was a pen that belonged to clerk NUMBER, and it wrote only the truth. The clerk did not mind at first. "
    "Then came the day of the annual report, and he quietly bought a pencil."
)
FAULT_SHARE = 0.2
DRIP_SECONDS = 1.0
TOKENS_A_SECOND = 50
THINKING_TOKENS = 300

_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "scripted"}
_USAGE = {"prompt_tokens": 30, "completion_tokens": 50, "total_tokens": 80}
_faults = random.Random(0)
_replies = itertools.count()


def _event(delta, finish=None):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return f"data: {json.dumps(_HEAD | {'object': 'chat.completion.chunk', 'choices': choices})}\n\n".encode()


def _words(text):
    return [_event({"content": word}) for word in re.findall(r"\S+\s*", text)]


def _whole(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return json.dumps(_HEAD | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}).encode()


_WORDS, _WHOLE, _STORY = _words(REPLY), _whole(REPLY), (_words(STORY), _whole(STORY))
_LAST = json.dumps(_HEAD | {"object": "chat.completion.chunk", "choices": [], "usage": _USAGE})
_END = _event({}, "stop") + f"data: {_LAST}\n\ndata: [DONE]\n\n".encode()

_STEP = "Let me look at box {0} again, where {0} + 4 = {1} pens lie. Hmm, that seems right so far.\n\n"
_THINKING = re.findall(r"\S+\s*", "".join(_STEP.format(n, n + 4) for n in range(THINKING_TOKENS)))[:THINKING_TOKENS]
_THOUGHTS = [_event({"reasoning_content": word}) for word in _THINKING]
_paced_tokens = 0


async def _think_aloud(write):
    """A token at a time, each in a packet of its own, as a model writes."""
    global _paced_tokens
    due = time.monotonic() + random.random()
    for token in (*_THOUGHTS, *_WORDS):
        due += 1 / TOKENS_A_SECOND
        await asyncio.sleep(max(0.001, due - time.monotonic()))
        await write(token)
        _paced_tokens += 1
    await write(_END, more=False)


async def app(scope, receive, send):
    data = b""
    while True:
        message = await receive()
        data += message.get("body", b"")
        if not message.get("more_body"):
            break
    streamed = json.loads(data or "{}").get("stream")
    is_faulty = b"FLAKY" in data and _faults.random() < FAULT_SHARE
    fault = _faults.choice(["fail", "stall", "break"]) if is_faulty else None

    number = b"%d" % next(_replies)  # no two replies are alike, so no cache helps

    async def write(body, more=True):
        body = body.replace(b"NUMBER", number)
        await send({"type": "http.response.body", "body": body, "more_body": more})

    kind = b"text/event-stream" if streamed and fault != "fail" else b"application/json"
    status = _faults.choice([429, 500, 503]) if fault == "fail" else 200
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", kind)]})
    if scope["path"].endswith("/tokens"):
        return await write(b"%d" % _paced_tokens, more=False)
    if b"THINK" in data and streamed:
        return await _think_aloud(write)
    if fault == "fail":
        return await write(b'{"error": {"message": "scripted fault"}}', more=False)
    if fault:
        await write(b"".join(_WORDS[:10]) if streamed else _WHOLE[:100])
        # Returning with the body unfinished drops the connection.
        return await (receive() if fault == "stall" else asyncio.sleep(0.02))
    words, whole = _STORY if b"story" in data else (_WORDS, _WHOLE)
    if not streamed:
        return await write(whole, more=False)
    for word in words:
        await write(word)
        if b"DRIP" in data:
            await asyncio.sleep(DRIP_SECONDS)
    return await write(_END, more=False)
