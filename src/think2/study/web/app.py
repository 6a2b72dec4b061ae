"""The routes. All that a rater can reach lies under the invitation link, and names no strategy and no model."""

import asyncio
import json
import logging
import secrets
import time
from collections import deque
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from think2.errors import Think2Error, UsageError
from think2.markup import to_html
from think2.study import assignments, briefing, rubric
from think2.study.records import Section
from think2.study.store import Study
from think2.study.web.pages import Page, progress_page, rating_page
from think2.web import PRIVATE_HEADERS

MAX_BODY_BYTES = 4096
MAX_JOINS_A_MINUTE = 600
_BODY_SECONDS = 30
_NOT_FOUND = "There is nothing here. Open the whole link that you were sent."

log = logging.getLogger(__name__)


def paths(study: Study) -> tuple[str, str]:
    """Of the invitation, and of the researcher's page."""
    return f"/rate/{study.get('invitation')}", f"/progress/{study.get('researcher')}"


def make_app(study: Study) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_exception_handler(HTTPException, _refusal)
    app.add_exception_handler(Think2Error, _refusal)
    app.include_router(_rater_routes(study), prefix="/rate/{secret}", dependencies=[_behind(study.get("invitation"))])

    @app.get("/progress/{secret}", dependencies=[_behind(study.get("researcher"))])
    def show_progress() -> Response:
        return _html(progress_page(assignments.progress(study)))

    return app


def _rater_routes(study: Study) -> APIRouter:
    routes, joins = APIRouter(), deque[float](maxlen=MAX_JOINS_A_MINUTE)
    consent = briefing.read(study.folder)

    @routes.get("")
    @routes.get("/")
    def show_page() -> Response:
        return _html(rating_page())

    @routes.get("/briefing")
    def show_briefing() -> Response:
        nonlocal consent
        try:
            consent = briefing.read(study.folder)
        except UsageError as error:
            log.warning("%s Until then, raters get the earlier text.", error)
        return _json({"briefing": to_html(consent, links=True)})

    @routes.post("/join")
    def join(body: Body) -> Response:
        if body.get("consent") is not True:
            raise UsageError("Taking part needs your consent.")
        if len(joins) == joins.maxlen and time.monotonic() - joins[0] < 60:
            raise HTTPException(429, "Too many people are joining at once. Try again in a minute.")
        joins.append(time.monotonic())
        return _json({"token": assignments.join(study)})

    @routes.post("/next")
    def next_pair(token: Token, body: Body) -> Response:
        done, total, current, code, may_get_more = assignments.status(study, token, more=body.get("more") is True)
        pair = current and {
            "id": current.id,
            "question": _shown(current.texts.question),
            **{str(side): _shown(sections) for side, sections in current.texts.by_side(current.side).items()},
            "rubric": {part: [each._asdict() for each in questions] for part, questions in rubric.PARTS.items()},
        }
        codes = {"code": code, "withdrawal_code": assignments.withdrawal_code(token)}
        return _json({"done": done, "total": total, "pair": pair, "may_get_more": may_get_more, **codes})

    @routes.post("/ratings")
    def rate(token: Token, body: Body) -> Response:
        return _json({"saved": assignments.submit(study, token, ascii(body.get("id")).strip("'"), body.get("answers"))})

    @routes.post("/withdraw")
    def withdraw(token: Token, body: Body) -> Response:
        if token:
            return _json({"deleted": assignments.withdraw(study, token=token) or 0})
        if (deleted := assignments.withdraw(study, code=str(body.get("code")))) is None:
            raise UsageError("No rater has that code, so nothing was deleted.")
        return _json({"deleted": deleted})

    return routes


def _behind(expected: str) -> Any:
    async def check(secret: str) -> None:
        if not secrets.compare_digest(secret.encode(errors="replace"), expected.encode()):
            raise HTTPException(404)

    return Depends(check)


async def _token(authorization: Annotated[str, Header()] = "") -> str:
    return authorization.removeprefix("Bearer").strip()


async def _body(request: Request) -> dict[str, Any]:
    data = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(data := data + chunk) > MAX_BODY_BYTES:
                    raise HTTPException(413, f"A request may have {MAX_BODY_BYTES:,} bytes at most.")
        body = json.loads(data)
    except (ValueError, RecursionError, TimeoutError, ClientDisconnect):
        body = None
    if not isinstance(body, dict):
        raise UsageError("The request must be a JSON object.")
    return body


Token = Annotated[str, Depends(_token)]
Body = Annotated[dict[str, Any], Depends(_body)]


def _shown(sections: Sequence[Section]) -> list[dict[str, Any]]:
    return [{"label": label, "html": to_html(text)} for label, text in sections]


def _html(page: Page) -> Response:
    return Response(
        page.html, headers=PRIVATE_HEADERS | {"Content-Security-Policy": page.policy}, media_type="text/html"
    )


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status, PRIVATE_HEADERS, "application/json")


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if error.status_code in (404, 405):
            return Response(_NOT_FOUND, 404, PRIVATE_HEADERS, "text/plain")
        return _json({"error": error.detail}, error.status_code)
    if isinstance(error, UsageError):
        return _json({"error": str(error)}, 401 if isinstance(error, assignments.UnknownRaterError) else 400)
    log.error("%s", error)  # it names the folder, which may name the strategy
    return _json({"error": "The server cannot save just now. Please try again, or tell the researcher."}, 503)
