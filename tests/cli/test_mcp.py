"""`think2 mcp`, through the SDK's own client."""

import json
import os
import sys

import mcp

import think2
from tests.scripted import Fail, Say
from think2.mcp_server import make_server


async def test_the_command_serves_ask_with_progress_and_check(server, tmp_path):
    server.script(Say("The final answer is 7.", pause=0.01))
    arguments = ["-m", "think2", "mcp", *server.flags]
    command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    told = []

    async def on_progress(progress, total, message):
        told.append(message)

    with (tmp_path / "errors").open("w") as errors:
        async with mcp.Client(mcp.stdio_client(command, errors)) as agent:
            tools = {tool.name: tool for tool in (await agent.list_tools()).tools}
            asked = await agent.call_tool("ask", {"question": "What is 3 + 4?"}, progress_callback=on_progress)
            slip = {"question": "How many pens?", "answer": "17 * 23 = 381 pens.", "use_model": False}
            checked = await agent.call_tool("check", slip)
    assert tools.keys() == {"ask", "check"}
    assert "status" in tools["ask"].output_schema["properties"]
    assert (asked.structured_content["value"], asked.structured_content["status"]) == ("7", "checked")
    assert "draft" in told
    assert checked.structured_content["status"] == "doubtful"
    assert checked.structured_content["usage"]["calls"] == 0
    assert "Traceback" not in (tmp_path / "errors").read_text()


async def test_sources_and_schemas_reach_the_model_and_errors_reach_the_agent(server):
    server.script('{"days": 30}', Fail(404, "no such model"))
    question = {"question": "How many days?", "sources": ["Return it in 30 days."], "schema": {"type": "object"}}
    async with think2.AsyncClient(**server.settings) as client, mcp.Client(make_server(client)) as agent:
        answered = await agent.call_tool("ask", question | {"effort": "low"})
        empty = await agent.call_tool("ask", {"question": " "})
    assert answered.structured_content["parsed"] == {"days": 30}
    assert "Return it in 30 days." in str(server.requests[0]["messages"])
    assert empty.is_error
    assert "The question is empty" in empty.content[0].text


async def test_b7_check_returns_the_verdict_and_the_failed_findings(server):
    rows = [{"sku": f"SKU-{n:04}", "price": n + 0.25} for n in range(300)]
    asked = {"question": "Extract the rows.", "schema": {"type": "array"}, "use_model": False}
    asked |= {"answer": json.dumps(rows), "sources": ["\n".join(f"{row['sku']} {row['price']}" for row in rows)]}
    async with think2.AsyncClient(**server.settings) as client, mcp.Client(make_server(client)) as agent:
        right = await agent.call_tool("check", asked)
        wrong = await agent.call_tool("check", asked | {"sources": ["The list is empty."]})
    assert right.structured_content["findings"] == []
    assert len(right.model_dump_json()) < 2000
    assert [finding["passed"] for finding in wrong.structured_content["findings"]] == [False] * 20


def test_a_missing_extra_is_one_line(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "think2.mcp_server", None)
    result = cli("mcp")
    assert result.code == 2
    assert ".[mcp]" in result.err
