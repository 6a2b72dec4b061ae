"""`/docs` and the description behind it."""

import json
import re
from typing import get_args

import pytest

from think2.reasoning.records.evidence import Status


def test_no_nullable_field_is_required(proxy):
    schemas = proxy.raw("/openapi.json").json["components"]["schemas"]
    assert "text" in schemas["Answer"]["required"]
    assert "confidence" not in schemas["Answer"]["required"]
    assert schemas["ChatBody"]["required"] == ["model", "messages"]
    assert "reasoning_effort" in schemas["ChatBody"]["properties"]


def test_the_examples_are_answered(proxy, server):
    server.script("The final answer is 391.")
    api = proxy.raw("/openapi.json").json
    assert {"/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1/models", "/readyz"} <= api["paths"].keys()
    path, body = re.search(r"(?s)curl http://[^/]+(\S+).*-d '(.*?)'", api["info"]["description"]).groups()
    assert proxy.raw(path, json.loads(body)).json["think2"]["value"] == "391"
    for path, methods in api["paths"].items():
        if "post" in methods and path not in ("/v1/embeddings", "/v1/feedback"):
            example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
            assert proxy.raw(path, example).status == 200, path


@pytest.mark.needs("browser")
def test_the_page_explains_each_status_tries_a_request_with_the_key_and_loads_nothing_else(start, server, visit):
    server.script("The final answer is 391.")
    proxy = start(serve_key="secret")
    page = visit(proxy, "/docs")
    introduction = page.inner_text(".info .description")
    meanings = dict(re.findall(r"(?m)^(\w+)\t(.{20,})$", introduction))
    assert ("--serve-key" in introduction, tuple(meanings)) == (True, get_args(Status))
    page.click("button.authorize")
    page.fill("#auth-bearer-value", "secret")
    page.click("[aria-label='Apply credentials']")
    page.click("button.btn-done")
    page.click('.opblock-summary-description:has-text("An answer, as OpenAI\'s chat completion")')
    page.click("button.try-out__btn")
    page.click("button.execute")
    assert '"391"' in page.locator(".live-responses-table").inner_text()
    assert all(url.startswith((f"http://127.0.0.1:{proxy.port}/", "data:")) for url in page.asked)
    assert not page.faults


def test_the_request_to_copy_goes_to_this_server(proxy):
    assert f"curl http://127.0.0.1:{proxy.port}/v1/chat" in proxy.raw("/openapi.json").json["info"]["description"]
