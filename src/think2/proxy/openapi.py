"""The OpenAPI document: FastAPI's own routes, plus those that bypass FastAPI."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from think2.proxy.apis.check import CheckBody
from think2.proxy.routes import ROUTES, Route
from think2.reasoning.records.trace import Answer

_SCHEMAS = "#/components/schemas/"
_INTRODUCTION = """\
Point an OpenAI or Anthropic client at this server and ask for the model `think2`. Each reply gains a `think2` object,
an **Answer**, whose `status` says how far it can be trusted. To talk to it yourself, open the [chat page](chat).

```
curl BASE_URL/v1/chat/completions \\
  -H "Authorization: Bearer $THINK2_SERVE_KEY" -H "Content-Type: application/json" \\
  -d '{"model": "think2", "messages": [{"role": "user", "content": "What is 17 * 23?"}]}'
```

| `status` | Meaning |
|---|---|
| `checked` | No check failed, and a proof, the sources or independent attempts support it. It may still be wrong |
| `unchecked` | No check failed, but nothing confirms the answer, or there was nothing to check |
| `doubtful` | A check failed, attempts disagree, a profile gives it low confidence, or a cap or an error came first |
| `abstained` | No answer is given: its confidence is too low for the error target of the server's profile |

`findings` lists the evidence, and `confidence`, where it is given, estimates the chance that the answer is right.

**The key** is the one given to `think2 serve --serve-key`, if any. Send it as a bearer token or as `x-api-key`.
To try a route here, enter it under **Authorize**.
"""
_KEY = "The server's --serve-key. A server that has none takes any."


def describe(app: FastAPI, base_url: str) -> dict[str, Any]:
    api = app.openapi()
    api["info"]["description"] = _INTRODUCTION.replace("BASE_URL/", base_url)
    if "security" in api:
        return api
    _, schemas = models_json_schema(
        [*((route.body, "validation") for route in ROUTES.values()), (Answer, "serialization")],
        ref_template=_SCHEMAS + "{model}",
    )
    for schema in schemas["$defs"].values():
        # Replies always have the nullable fields, but the page's "required" mark reads as "never null".
        nullable = [name for name, field in schema["properties"].items() if {"type": "null"} in field.get("anyOf", ())]
        schema["required"] = [name for name in schema.get("required", ()) if name not in nullable]
    for methods in api["paths"].values():
        for operation in methods.values():
            operation["responses"].pop("422", None)
    api["paths"] = {f"/v1/{name}": {"post": _operation(route)} for name, route in ROUTES.items()} | api["paths"]
    api["components"] = {
        "schemas": schemas["$defs"],
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": _KEY}},
    }
    api["security"] = [{}, {"key": []}]
    return api


def _operation(route: Route) -> dict[str, Any]:
    body = {"schema": {"$ref": _SCHEMAS + route.body.__name__}, "example": route.example}
    reply: dict[str, Any] = {"application/json": {"schema": {"type": "object"}}}
    if "stream" in route.body.model_fields:
        reply["application/json"]["schema"]["properties"] = {"think2": {"$ref": f"{_SCHEMAS}Answer"}}
        reply["text/event-stream"] = {}
    elif route.body is CheckBody:
        with_id = {"properties": {"id": {"type": "string", "description": "For /v1/feedback."}}}
        reply["application/json"]["schema"] = {"allOf": [{"$ref": f"{_SCHEMAS}Answer"}, with_id]}
    return {
        "tags": ["Calls"],
        "summary": route.summary,
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {
            "200": {"description": "The reply, in that API's shape.", "content": reply},
            "default": {"description": "An error, in that API's shape, with a message and a code."},
        },
    }
