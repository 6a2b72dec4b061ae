"""Reading a request's JSON within limits of size, nesting and time."""

import asyncio
import base64
import re
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from think2.proxy.errors import ApiError, invalid
from think2.text.documents import read_source
from think2.web import Headers

MAX_DEPTH = 64
MAX_VALUES = 200_000
UPLOAD_SECONDS = 60
_STRING = re.compile(rb'"[^"\\]*+(?>\\.[^"\\]*+)*+"?', re.DOTALL)


async def read_body(receive: Receive, headers: Headers, limit: int) -> bytes:
    declared = headers.get(b"content-length", b"")
    size = int(declared) if declared.isdigit() and len(declared) < 30 else 0
    pieces: list[bytes] = []
    received = 0
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            while max(size, received) <= limit:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                pieces.append(message.get("body", b""))
                received += len(pieces[-1])
                if not message.get("more_body") and received <= limit:
                    return b"".join(pieces)
    except TimeoutError:
        raise ApiError(408, "upload_timeout", f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
    raise ApiError(413, "request_too_large", f"The body is over the limit of {limit:,} bytes (--max-body-mib).")


def parse_body(data: bytes) -> dict[str, Any]:
    """The request's fields without the null ones, which clients send for "not set"."""
    # Counted before parsing, since a small body of tiny values makes a great many objects.
    if len(data) > MAX_VALUES and _most_values(data) > MAX_VALUES and _most_values(_bare(data)) > MAX_VALUES:
        raise invalid(None, f"The body holds more than {MAX_VALUES:,} values.", "too_many_values")
    try:
        body = from_json(data.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" not in str(error):
            raise invalid(None, f"The body is not valid JSON: {error}.", "invalid_json") from None
        raise _too_deep() from None
    if not isinstance(body, dict):
        raise invalid(None, "The body must be a JSON object.", "invalid_json")
    level: list[Any] = [body]
    for _ in range(MAX_DEPTH):
        level = [v for c in level for v in (c.values() if type(c) is dict else c) if type(v) in (dict, list)]
        if not level:
            return {name: value for name, value in body.items() if value is not None}
    raise _too_deep()


def check_shape(shape: type[BaseModel], body: dict[str, Any]) -> None:
    try:
        shape.model_validate(body, strict=True)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
        # Report the union branch that validated furthest, since the caller probably meant that one.
        branches = (p for p in problems if p["loc"][:1] == problems[0]["loc"][:1])
        problem = max(branches, key=lambda p: (len(p["loc"]), not p["type"].endswith("_type")))
        steps = [s for s in problem["loc"] if isinstance(s, int) or (s.isidentifier() and s not in ("str", "int"))]
        param = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        raise invalid(param, f"{param:.200}: {problem['msg']}.") from None


def required_fields(item: dict[str, Any], where: str, *names: str) -> list[Any]:
    """The values of fields that only some types of an item must have."""
    for name in names:
        if item.get(name) is None:
            raise invalid(f"{where}.{name}", f"{where} has no {name}.")
    return [item[name] for name in names]


def read_upload(name: str, data: str) -> str:
    """The text of a file that came as base64."""
    try:
        content = base64.b64decode(data, validate=True)
    except ValueError:
        raise invalid(name, f"{name:.200} is not valid base64.") from None
    return read_source(name if len(name) <= 200 else f"…{name[-200:]}", content, warn=False)


def _bare(data: bytes) -> bytes:
    """The body with its strings removed. It stops early once there are enough to exceed `MAX_VALUES`."""
    return _STRING.sub(b"", data, count=2 * MAX_VALUES + 2)


def _most_values(data: bytes) -> int:
    return data.count(b",") + data.count(b"[") + data.count(b"{")


def _too_deep() -> ApiError:
    return invalid(None, f"The body is nested more than {MAX_DEPTH} levels deep.", "too_deep")
