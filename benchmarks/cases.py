"""The reported cases that need a judge, and an application's traffic, with any model that a server gives.

    THINK2_SHARED_DIR=... python -m benchmarks.cases --base-url URL

For traffic, the first reply is the recorded one, and the server's model makes every later call.
"""

import argparse
import asyncio
import json
import os
from pathlib import Path

import think2
from think2.models.server import ServerModel
from think2.settings import Endpoint


def read(name):
    lines = Path(os.environ["THINK2_SHARED_DIR"], "cases", name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


class FirstRecorded:
    name, takes_extra = "recorded", True

    def __init__(self, reply, server):
        self._reply, self._server = reply, server

    async def stream(self, request):
        reply, self._reply = self._reply, None
        if reply is None:
            async for chunk in self._server.stream(request):
                yield chunk
            return
        calls = reply.get("tool_calls") or ()
        yield think2.Delta(reply.get("content") or "")
        yield think2.Finish("tool_calls" if calls else "stop", tool_calls=calls)


def is_unanswered(answer):
    return answer.stop_reason == "model_error" or any(not finding.ran for finding in answer.trace.findings)


async def check_cases(server):
    cases, misses = [case for case in read("checks.jsonl") if case["door"] == "check"], []
    async with think2.AsyncClient(model=server) as client:
        for case in cases:
            options = {name: case[name] for name in ("sources", "schema", "tools") if name in case}
            answer, expected = await client.check(case["question"], case["answer"], **options), case["expected"]
            if is_unanswered(answer):
                misses.append(f"{case['kind']}: no reply yet")
            elif answer.status != expected.get("status", answer.status) or answer.status == expected.get("status_not"):
                misses.append(f"{case['kind']}: {answer.status}. {answer.trace.conclusion}")
    print(f"{len(cases) - len(misses)} of {len(cases)} cases as expected", *misses, sep="\n  ")


async def traffic(server):
    print("\n| Request | Reply | Expected | Status | Changed | Calls |\n|---|---|---|---|---|--:|")
    for case in read("traffic.jsonl"):
        request, reply = case["request"], case["reply"]
        schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
        async with think2.AsyncClient(model=FirstRecorded(reply, server), seed=1) as client:
            answer = await client.ask(request["messages"], tools=request.get("tools"), schema=schema)
        status = "no reply yet" if is_unanswered(answer) else answer.status
        changed = "no" if answer.trace.answer_call == 0 and answer.stop_reason != "call_withheld" else "yes"
        right = "right" if case["right"] else "wrong"
        print(f"| {case['id']} | {right} | {case['expected']} | {status} | {changed} | {answer.usage.calls} |")


async def main(given):
    server = ServerModel(Endpoint(given.model, (given.base_url,)), timeout=600, retries=0)
    await check_cases(server)
    await traffic(server)
    await server.aclose()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("-m", "--model")
    asyncio.run(main(parser.parse_args()))
