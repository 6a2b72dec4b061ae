"""What to do when a server refuses a request: adapt it and retry, or tell the user which setting may help."""

import json

from think2.errors import ModelError
from think2.models.base import Request
from think2.models.dialect import Dialect, named_field
from think2.models.faults import ErrorBody
from think2.models.hosts import Host
from think2.models.providers import Fields
from think2.models.resuming import Body

NEGOTIABLE = (400, 403, 422)
"""The statuses with which a server may refuse one field of a request."""


def retry_as(dialect: Dialect, request: Request, body: Body, payload: Body, said: ErrorBody) -> Dialect | None:
    """The dialect to retry with, if any. `payload` is what was posted, which differs from `body` for a prefill."""
    if said.status not in (*NEGOTIABLE, 500) or "rate_limit" in said.labels:
        return None
    if wiser := dialect.corrected(request, body, said):
        return wiser
    return dialect.with_next_value(request, body) if names_nothing(said, payload) else None


def names_nothing(said: ErrorBody, payload: Body) -> bool:
    named = said.param or named_field(list(payload.keys() - {"model"}), said.message.lower(), None)
    return said.status in (400, 422) and not named


def with_override(refusal: ModelError, host: Host, changes: Fields) -> ModelError:
    if not changes:
        return refusal
    lines = "".join(f"\n{name} = {json.dumps(value)}" for name, value in changes.items())
    return ModelError(
        f"{refusal} It names no field. If the server does not know one of these, say so in the config file:\n"
        f"[providers.{json.dumps(host.label)}]{lines}",
        status=refusal.status,
    )
