"""Everyday chat through the default proxy: is anything changed, and how much later does the first word come?

python -m benchmarks.everyday     THINK2_SHARED_DIR names the folder that holds `recorded/`.
"""

import http.client
import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr
from dataclasses import dataclass
from io import StringIO

from benchmarks.regulator.recordings import rows
from tests.proxy.conftest import Running
from tests.scripted import Say, Scripted
from think2.proxy.options import ProxyOptions

_TRANSPORT = ("model", "stream", "stream_options")
_ROUNDS = 200


@dataclass(frozen=True)
class Turn:
    name: str
    as_written: bool
    is_whole: bool
    calls: int
    status: str
    faults: list[str]
    """The confirmed ones, in the first reply."""


@contextmanager
def serving() -> Iterator[tuple[Scripted, Running]]:
    server = Scripted()
    proxy = Running(ProxyOptions(client=server.settings, port=0))
    try:
        yield server, proxy
    finally:
        proxy.stop()
        proxy.join()
        server.stop()


def replay() -> Iterator[Turn]:
    """Nothing recorded answers a later call: a program is declined, and the judge or a repair gets a stand-in."""
    with serving() as (server, proxy):
        for row in rows("chat_mtbench"):
            messages, [recorded] = row["meta"]["messages"], row["responses"]

            def model(body, messages=messages, recorded=recorded):
                if body["messages"] == messages:
                    return recorded
                return "A repaired reply." if len(body["messages"]) > len(messages) else "NONE"

            server.script(model)
            for stream in (False, True):
                server.requests.clear()
                reply = proxy.reply(messages, stream=stream)
                first = {name: value for name, value in server.requests[0].items() if name not in _TRANSPORT}
                found = (each for each in reply.think2["trace"]["findings"] if each["call"] == 0 and not each["passed"])
                yield Turn(
                    name=row["id"],
                    as_written=first == {"messages": messages},
                    is_whole=reply.content == recorded,
                    calls=len(server.requests),
                    status=reply.think2["status"],
                    faults=[each["message"] for each in found if each["strength"] in ("proof", "evidence")],
                )


def first_word(port: int, model: str) -> float:
    """Milliseconds from sending a streamed request to reading its first word."""
    body = {"model": model, "stream": True, "messages": [{"role": "user", "content": "Any tips for a job interview?"}]}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        started = time.perf_counter()
        connection.request("POST", "/v1/chat/completions", json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        while b"Prepare" not in response.readline():
            pass
        elapsed = time.perf_counter() - started
        response.read()
    return 1000 * elapsed


def main() -> None:
    with redirect_stderr(StringIO()):
        turns = list(replay())
        with serving() as (server, proxy):
            server.script(Say("Prepare three stories.", pause=0.005))
            pairs = [(first_word(server.server_port, "m"), first_word(proxy.port, "think2")) for _ in range(_ROUNDS)]
            calls = len(server.requests) / _ROUNDS - 1
    print(f"{len(turns)} turns, half of them streamed")
    print(f"reached the model as written: {sum(turn.as_written for turn in turns)}")
    print(f"came back whole: {sum(turn.is_whole for turn in turns)}")
    print(
        f"calls a turn: {dict(Counter(turn.calls for turn in turns))}; {dict(Counter(turn.status for turn in turns))}"
    )
    for turn in turns:
        if not turn.is_whole:
            print(f"  changed: {turn.name}: {turn.faults}")
    direct, through = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"nothing to check: {calls:g} call; first word after {through:.1f} ms, and {direct:.1f} ms going direct")


if __name__ == "__main__":
    main()
