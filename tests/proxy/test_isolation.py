"""No request waits on another's hard expression, long reply or endless program, and a hang-up ends the work."""

import json
import threading
import time
from contextlib import contextmanager
from itertools import count

import pytest

from tests.proxy.replies import PROBLEM, asking
from tests.scripted import Fail, last_text, wait_until

# More than the event loop has threads, on any machine.
CROWD = 33
GREETING = {"type": "json_schema", "json_schema": {"name": "greeting", "schema": {"type": "object"}}}


@contextmanager
def callers(proxy, number, body):
    """They ask, never read the reply, and hang up at the end of the block."""
    connections = [proxy.connect() for _ in range(number)]
    try:
        for connection in connections:
            connection.request("POST", "/v1/chat/completions", json.dumps(body), {"Content-Type": "application/json"})
        yield
    finally:
        for connection in connections:
            connection.close()


def open_requests(proxy):
    return float(proxy.raw("/metrics").text.partition("\nthink2_in_flight ")[2].split()[0])


def greet(proxy):
    return proxy.chat("Hello!", response_format=GREETING).choices[0].message.content


def test_hard_expressions_hold_up_nobody_and_end_with_their_callers(proxy, server):
    numbers, halves = count(2024), iter([r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt{2}}"])

    def reply(body):
        if "tower" in last_text(body):
            return rf"\boxed{{2^{{2^{{{next(numbers)}}}}}}}"
        return rf"\boxed{{{next(halves)}}}" if "sin" in last_text(body) else "{}"

    server.script(reply)
    fields = {"model": "think2/vote", "think2": {"kind": "math", "samples": 2}}
    with callers(proxy, 7, asking("Find the tower.", **fields)):
        wait_until(lambda: len(server.requests) == 14)
        assert greet(proxy) == "{}"
        easy = proxy.raw(body=asking("What is sin 45?", **fields)).json["think2"]
        assert (easy["status"], open_requests(proxy)) == ("checked", 7)
    wait_until(lambda: open_requests(proxy) == 0)


@pytest.mark.needs("sandbox")
def test_endless_programs_hold_up_nobody_and_end_with_their_callers(start, server):
    def reply(body):
        work = "import time; time.sleep(100)" if "slowly" in json.dumps(body) else "return 2 * x"
        return "{}" if "Hello" in last_text(body) else f"```python\ndef double(x):\n    {work}\n```"

    server.script(reply)
    proxy, fields = start(allow_tests=True), {"think2": {"tests": "assert double(2) == 4"}}
    with callers(proxy, CROWD, asking("Write a function that doubles slowly.", **fields)):
        wait_until(lambda: len(server.requests) == CROWD)
        assert proxy.raw(body=asking("Hello!", response_format=GREETING)).status == 200
    assert proxy.raw(body=asking("Write a function that doubles.", **fields)).json["think2"]["status"] == "checked"


def test_a_long_reply_is_checked_beside_other_requests_until_its_caller_hangs_up(proxy, server, monkeypatch):
    checking = set()

    def slowly(*_):
        checking.add(threading.current_thread())
        time.sleep(0.02)
        return []

    monkeypatch.setattr("think2.checks.arithmetic.find._false_steps_with_notes", slowly)
    steps = "".join(f"Then {n} + {n} = {2 * n} pens.\n" for n in range(2100))
    whole = {"choices": [{"message": {"content": f"{steps}The final answer is 7."}, "finish_reason": "stop"}]}
    server.script(lambda body: "{}" if "Hello" in last_text(body) else Fail(200, whole))
    with callers(proxy, 7, asking(PROBLEM)):
        wait_until(lambda: checking)
        assert proxy.raw("/healthz").status == 200
        assert greet(proxy) == "{}"
        assert open_requests(proxy) == 7
    wait_until(lambda: not any(thread.is_alive() for thread in list(checking)), seconds=20)
