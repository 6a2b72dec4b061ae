"""Sending requests, and judging what comes back."""

import asyncio
import itertools
import json
import time

import aiohttp

from benchmarks.proxy.servers import KEY

QUESTION = "Order NUMBER has 3 boxes of 4 pens, and 5 loose pens. How many pens are there?"
_requests = itertools.count()


def connect():
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers)


def request(model, stream, question=QUESTION):
    return json.dumps({"model": model, "stream": stream, "messages": [{"role": "user", "content": question}]}).encode()


async def post(session, server, body):
    body = body.replace(b"NUMBER", b"%d" % next(_requests))  # no two questions are alike, so no cache helps
    async with session.post(f"{server.url}/chat/completions", data=body) as response:
        return response.status, await response.read()


def outcome(status, data):
    """`answer` if the content ends in the right one, `error` if it is in OpenAI's shape, and else `malformed`."""
    try:
        is_stream = data.startswith((b"data:", b":"))
        if is_stream and not data.rstrip().endswith(b"data: [DONE]"):
            return "malformed"
        lines = [line[6:] for line in data.splitlines() if line.startswith(b"data: {")] if is_stream else [data]
        events = [json.loads(line) for line in lines]
        if "error" in events[-1]:
            is_shaped = events[-1]["error"].keys() >= {"message", "type", "param", "code"}
            return "error" if is_shaped and (is_stream or status >= 400) else "malformed"
        choices = [choice for event in events for choice in event["choices"]]
        content = "".join((c.get("delta") or c.get("message") or {}).get("content") or "" for c in choices)
    except (ValueError, LookupError):
        return "malformed"
    is_once = content.count("There are") <= 1
    return "answer" if status == 200 and content.rstrip(".").endswith(("17", "pencil")) and is_once else "malformed"


async def hammer(session, server, body, clients, seconds):
    """Each client sends its next request when the last has ended. Returns the latencies and the seconds taken."""
    latencies, started = [], time.perf_counter()

    async def client():
        while (sent := time.perf_counter()) < started + seconds:
            status, data = await post(session, server, body)
            latencies.append(time.perf_counter() - sent)
            if status != 200 or b'"error"' in data or (len(latencies) == 1 and outcome(status, data) != "answer"):
                raise SystemExit(f"{server.url} answered {status}: {data[:500]!r}")

    await asyncio.gather(*(client() for _ in range(clients)))
    return latencies, time.perf_counter() - started


async def send_all(session, server, bodies, clients):
    """The outcome of each request."""
    outcomes, waiting = [], iter(bodies)

    async def client():
        for body in waiting:
            try:
                outcomes.append(outcome(*await post(session, server, body)))
            except (aiohttp.ClientError, TimeoutError):
                outcomes.append("dropped")

    await asyncio.gather(*(client() for _ in range(clients)))
    return outcomes
