"""The review page and its data, all under a secret path. Other sites' pages may not request the data."""

import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from think2.errors import Think2Error, UsageError
from think2.evaluation.report import log_entry, log_page
from think2.evaluation.report.page import render, static_text
from think2.evaluation.runs import listing
from think2.evaluation.runs.feedback import ChangedError, Feedback, give_feedback
from think2.evaluation.runs.store import is_recording, reading
from think2.web import PRIVATE_HEADERS, is_foreign_page, names_local_host

PAGE_ROWS = 50
MAX_BODY_BYTES = 2**20


class Mark(BaseModel):
    id: str
    feedback: Feedback | None
    seen: Feedback | None = None
    """The feedback that the page shows. If other feedback has arrived since, the mark is refused."""


def make_app(folder: Path, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(_routes(folder), prefix=f"/{token}")

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, token) or await proceed(request)
        response.headers.update(PRIVATE_HEADERS)
        return response

    @app.exception_handler(Think2Error)
    def explain(_: Request, error: Think2Error) -> Response:
        return _json({"error": str(error)}, 400 if isinstance(error, UsageError) else 503)

    @app.exception_handler(RequestValidationError)
    def name_the_field(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _json({"error": f"{first['loc'][-1]}: {first['msg']}."}, 400)

    return app


def _refusal(request: Request, token: str) -> Response | None:
    headers = dict(request.scope["headers"])
    offered, _, rest = request.scope["path"].removeprefix("/").partition("/")
    if not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
        return Response("There is nothing here. Open the whole link that think2 review printed.", 404, {}, "text/plain")
    # A link clicked in a browser-based terminal is cross-site, so that is allowed for the page but not for its data.
    if not names_local_host(headers) or (rest and is_foreign_page(headers)):
        return _json({"error": "Only the review page may ask for this, at the link that think2 review printed."}, 403)
    if b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
        return _json({"error": f"A request must state its length, of {MAX_BODY_BYTES:,} bytes at most."}, 413)
    return None


def _routes(folder: Path) -> APIRouter:
    routes = APIRouter()

    @routes.get("")
    @routes.get("/")
    def page() -> Response:
        style = static_text(log_page.STYLES) + static_text(["review.css"], __package__)
        script = static_text(log_page.SCRIPTS) + static_text(["review.js"], __package__)
        values = {"title": folder.resolve().name, "has_times": is_recording(folder)}
        pieces, policy = render("review.html", style, script, __package__, **values)
        headers = {"Content-Security-Policy": f"{policy}; connect-src 'self'; frame-ancestors 'none'"}
        return Response("".join(pieces), headers=headers, media_type="text/html")

    @routes.get("/counts")
    def counts() -> Response:
        with reading(folder) as store:
            total, statuses, checks, marks = listing.counts(store)
            # A recording's total falls as old answers expire, so the newest key is used to count arrivals.
            latest = listing.find(store, order="time", limit=1) if store.is_recording else []
        figures = {"total": total, "arrived": latest[0].key if latest else total, "marked": total - marks["unmarked"]}
        return _json(figures | {"statuses": statuses, "checks": checks})

    @routes.get("/rows")
    def rows(
        order: listing.Order = "trust",
        status: str | None = None,
        check: str | None = None,
        marked: listing.Marked | None = None,
        search: str | None = None,
        after: str | None = None,
    ) -> Response:
        with reading(folder) as store:
            found = listing.find(
                store, status=status, check=check, marked=marked, search=search, order=order, after=after,
                limit=PAGE_ROWS,
            )  # fmt: skip
            shown = [log_entry.row(stored) for each in found if (stored := store.result(each.key))]
        return _json({"rows": shown, "after": found[-1].cursor if len(found) == PAGE_ROWS else None})

    @routes.get("/answer")
    def answer(id: str) -> Response:
        with reading(folder) as store:
            stored = None if (key := store.key_of(id)) is None else store.result(key)
        if stored is None:
            return _json({"error": "This answer is no longer in the run. It may have expired."}, 404)
        return _json(log_entry.entry(stored))

    @routes.put("/feedback")
    def feedback(mark: Mark) -> Response:
        try:
            give_feedback(folder, mark.id, mark.feedback, seen=mark.seen)
        except ChangedError as error:
            return _json({"error": str(error), "current": error.current and asdict(error.current)}, 409)
        return _json({})

    return routes


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")
