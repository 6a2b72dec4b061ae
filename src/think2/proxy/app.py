"""The ASGI application. The routes that call a model are served here directly, and the rest by FastAPI."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from think2.errors import ModelError
from think2.evaluation.items import Item
from think2.proxy.apis.chat.reading import read_chat
from think2.proxy.apis.chat.writer import ChatWriter
from think2.proxy.apis.check import read_check
from think2.proxy.apis.feedback import read_feedback
from think2.proxy.apis.messages.reading import count_tokens, read_messages
from think2.proxy.apis.messages.writer import MessagesWriter
from think2.proxy.apis.responses.reading import read_responses
from think2.proxy.apis.responses.writer import ResponsesWriter
from think2.proxy.apis.shapes import EmbeddingsBody
from think2.proxy.body import check_shape, parse_body, read_body
from think2.proxy.chat_page import handlers as chat_page
from think2.proxy.errors import ApiError, api_error_for, unsupported
from think2.proxy.exchange import HttpExchange
from think2.proxy.guard import Guard
from think2.proxy.observing import HUNG_UP, Observer, stack_of
from think2.proxy.options import ProxyOptions
from think2.proxy.pages import is_public, make_pages
from think2.proxy.recorder import Recorder
from think2.proxy.reply import Reply, Writer, encode, encode_whole
from think2.proxy.request import ChatRequest
from think2.proxy.routes import ENDPOINTS
from think2.proxy.service import Service

_PROBE_SECONDS = 2


class Proxy:
    def __init__(self, options: ProxyOptions) -> None:
        self.service = Service(options)
        self.observer = Observer()
        self.recorder = options.record and Recorder(
            options.record.expanduser(), options.keep_days, self.service.client.setup, self.observer.recording
        )
        self.loading: asyncio.Task[None] | None = None
        self.on_loaded: Callable[[asyncio.Task[None]], None] = lambda _: None
        self._options = options
        self._guard = Guard(options)
        self._max_body = int(options.max_body_mib * (1 << 20))
        self._open: set[asyncio.Task[Any] | None] = set()
        self._pages = make_pages(
            self.service, self.observer, self._max_body, self._loaded, self._why_not_ready, self._lifespan
        )
        self._handlers: dict[str, Callable[[HttpExchange, dict[str, Any]], Awaitable[None]]] = {
            "chat/completions": partial(self._answer, read_chat, ChatWriter),
            "responses": partial(self._answer, read_responses, ResponsesWriter),
            "messages": partial(self._answer, read_messages, MessagesWriter, reads_pdf=True),
            "messages/count_tokens": self._count_tokens,
            "check": self._check,
            "feedback": self._feedback,
            "embeddings": self._embed,
            "chat/ask": self._answer_chat_page,
            "chat/read": chat_page.read_file,
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or is_public(scope["path"]):
            await self._pages(scope, receive, send)
            return
        exchange = HttpExchange(scope, receive, send)
        endpoint = ENDPOINTS.get(scope["path"]) if scope["method"] == "POST" else None
        status, facts = 200, {}
        try:
            self._guard.admit(scope["method"], exchange.headers)
            if endpoint is None:
                await self._pages(scope, receive, send)
                return
            await self._admit(exchange, endpoint)
        except ClientDisconnect:
            status = HUNG_UP
        except asyncio.CancelledError:
            # The drain period is over. The cancellation is not re-raised, since this task ends here anyway.
            status, facts = 503, {"error": "shutting_down"}
            await exchange.reject(ApiError(503, "shutting_down", "The proxy is shutting down.", may_retry=True))
        except Exception as error:
            failure = api_error_for(error)
            status, facts = failure.status, {"error": failure.code}
            if failure.code == "internal_error":
                facts |= stack_of(error)
            await exchange.reject(failure)
        if self.recorder and exchange.result and exchange.query and exchange.reply_id:
            item = Item(id=exchange.reply_id, query=exchange.query, reply=exchange.judged)
            self.recorder.add(item, exchange.result, exchange.body_size)
        self.observer.record(exchange, endpoint or "other", status, **facts)

    async def _admit(self, exchange: HttpExchange, endpoint: str) -> None:
        if len(self._open) >= self._options.max_requests:
            message = f"{len(self._open):,} requests are open already (--max-requests). Try again shortly."
            raise ApiError(429, "too_many_requests", message, retry_after=1, may_retry=True)
        task = asyncio.current_task()
        self._open.add(task)
        self.observer.in_flight.inc()
        try:
            data = await read_body(exchange.receive, exchange.headers, self._max_body)
            body, exchange.body_size = parse_body(data), len(data)
            del data  # a request may be open for minutes
            await self._handlers[endpoint](exchange, body)
        finally:
            self._open.discard(task)
            self.observer.in_flight.dec()

    async def _answer(
        self,
        read: Callable[[dict[str, Any], Collection[str]], ChatRequest],
        writer: Callable[[ChatRequest, str], Writer],
        exchange: HttpExchange,
        body: dict[str, Any],
        *,
        reads_pdf: bool = False,
    ) -> None:
        passed = self._options.pass_fields
        request = await asyncio.to_thread(read, body, passed) if reads_pdf else read(body, passed)
        await self._wait_for_model(exchange)
        await exchange.answer(self.service, request, writer(request, exchange.token), self._options.keep_alive)

    async def _answer_chat_page(self, exchange: HttpExchange, body: dict[str, Any]) -> None:
        check_shape(chat_page.QuestionBody, body)
        await self._wait_for_model(exchange)
        self.service.catalog.require_default()
        events = chat_page.answer_events(self.service, exchange, body)
        await exchange.while_connected(exchange.send_events(events, self._options.keep_alive))

    async def _check(self, exchange: HttpExchange, body: dict[str, Any]) -> None:
        fields = read_check(body)
        if fields.get("max_calls") != 0:
            await self._wait_for_model(exchange)
            self.service.catalog.require_default()
        context, given = await self.service.judging(fields, exchange.listen)
        exchange.reply_id, exchange.asked = f"check_{exchange.token}", context.query
        exchange.judged = {"text": given.text, "tool_calls": list(given.tool_calls), "thinking": given.thinking}
        answer = exchange.result = await exchange.while_connected(context.run(given))
        reply = Reply(answer=answer, hides_drafts=bool(context.setup.rules.on_text))
        verdict = {"id": exchange.reply_id, **dict(reply.report(streamed=False))}
        await exchange.send_json(200, encode_whole(verdict), [(b"x-think2-status", answer.status.encode())])

    async def _feedback(self, exchange: HttpExchange, body: dict[str, Any]) -> None:
        reply_id, feedback = read_feedback(body)
        if not self.recorder:
            raise ApiError(404, "not_recording", "Feedback is kept in a recording. Start the proxy with --record RUN.")
        await self.recorder.give_feedback(reply_id, feedback)
        await exchange.send_json(200, encode({"id": reply_id, "correct": feedback.correct}).encode())

    async def _count_tokens(self, exchange: HttpExchange, body: dict[str, Any]) -> None:
        request, tokens = await asyncio.to_thread(count_tokens, body, self._options.pass_fields)
        await self._wait_for_model(exchange)
        self.service.choose(request)
        await exchange.send_json(200, encode({"input_tokens": tokens}).encode())

    async def _embed(self, exchange: HttpExchange, body: dict[str, Any]) -> None:
        check_shape(EmbeddingsBody, body)
        for name in body:
            if name not in EmbeddingsBody.model_fields and name not in self._options.pass_fields:
                raise unsupported(name, "Leave it out, or see --pass-field.")
        forward = getattr(self.service.model, "forward", None)
        if forward is None:
            raise ApiError(404, "no_embeddings", "Embeddings are passed to a server, and there is no --base-url.")
        await exchange.send_json(200, await exchange.while_connected(forward("embeddings", encode(body).encode())))

    async def _wait_for_model(self, exchange: HttpExchange) -> None:
        if self.loading and not self.loading.done():
            await exchange.while_connected(self._loaded())

    async def _loaded(self) -> None:
        if self.loading:
            await asyncio.shield(self.loading)

    async def _why_not_ready(self) -> str | None:
        if not (self.loading and self.loading.done()) or self.loading.exception():
            return "The model is still loading. Its first download can take minutes."
        if forward := getattr(self.service.model, "forward", None):
            try:
                await asyncio.wait_for(forward("models"), _PROBE_SECONDS)
            except TimeoutError:
                return "The model's server does not answer."
            except ModelError as error:
                # A server that lists no models, or is only busy, may still answer.
                if error.status is None or error.status == 401 or error.status >= 500:
                    return "The model's server cannot be reached, is failing, or refuses the key."
        return None

    @asynccontextmanager
    async def _lifespan(self, _: object) -> AsyncIterator[None]:
        # The port answers while a model downloads, so that a liveness probe does not end the process.
        self.loading = loading = asyncio.create_task(self.service.load())
        loading.add_done_callback(self.on_loaded)
        if self.recorder:
            self.recorder.start()
        try:
            yield
        finally:
            loading.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await loading
            if cancelled := [task for task in self._open if task]:
                await asyncio.wait(cancelled, timeout=_PROBE_SECONDS)  # each has an error to send
            if self.recorder:
                await self.recorder.aclose()
            await self.observer.aclose()
            await self.service.aclose()
