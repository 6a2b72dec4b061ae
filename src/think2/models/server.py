"""A model behind any OpenAI-compatible server."""

import asyncio
import json
import logging
import random
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp

from think2.errors import AuthError, ModelError, TransportError, UsageError
from think2.models.advice import with_advice, with_gguf_advice
from think2.models.base import Chunk, Delta, Finish, Request, Restart, Sent, estimate_prompt_tokens, message_text
from think2.models.connections import Connections, SilenceLimit, linger
from think2.models.dialect import Dialect, named_field
from think2.models.faults import ErrorBody, read_error
from think2.models.hosts import Host, Hosts
from think2.models.prefill import FIELDS, PrefillError, ThinkingFormat
from think2.models.providers import ANY_OTHER, AS_RECEIVED, Provider, changed, find_provider
from think2.models.rates import Rates
from think2.models.refusals import NEGOTIABLE, names_nothing, retry_as, with_override
from think2.models.resuming import CHAT, Body, Resumer
from think2.models.thinking import CLOSE, OPEN
from think2.models.wire import BadReply, CompletionReader, EventDecoder
from think2.settings import Endpoint

log = logging.getLogger("think2")

MAX_RETRY_AFTER = 120.0
FIRST_BACKOFF = 0.5
_MAX_ERROR_BYTES = 1 << 16
_MAX_FORWARDED_BYTES = 256 << 20


class _Unresponsive(TransportError):
    """The server shows no sign of life. If that holds for every server, the call is retried only once."""


class ServerModel:
    takes_extra = True

    def __init__(self, endpoint: Endpoint, *, timeout: float | None, retries: int) -> None:
        """`timeout` limits silence, not the whole reply. If the endpoint names no model, `load` asks the server."""
        self.name = endpoint.name or ""
        self._endpoint = endpoint
        self._key = endpoint.api_key
        self._timeout = timeout
        self._retries = retries
        self._dialects: dict[tuple[bool | None, bool], Dialect] = {}
        self._thinking_format = ThinkingFormat()
        self._thinking_field: str | None = None
        self._takes_late_system = True
        self._prefill_refusal: str | None = None
        self._warnings_given: set[str] = set()
        self._reported: set[Host] = set()
        self._unresponsive: set[Host] = set()
        """The servers whose latest failure gave no sign of life."""
        self._has_warned_of_cut = False
        changed(ANY_OTHER, endpoint.provider)  # a wrong table is refused before any call
        self._connect()

    def _connect(self) -> None:
        endpoint = self._endpoint
        self._hosts = Hosts(endpoint.urls, self._timeout)
        self._resumers = {host: Resumer(partial(self._fetch, host)) for host in self._hosts.all}
        self._rates = Rates(endpoint.requests_per_minute, endpoint.tokens_per_minute)
        self._connections = Connections(self._key, secure=any(url.startswith("https") for url in endpoint.urls))

    def _leave_parent(self) -> None:
        """Reconnect in a forked child, where the connections and queues belong to the parent."""
        if self._connections.is_inherited:
            self._connect()

    @property
    def _provider(self) -> Provider:
        return changed(find_provider(self._endpoint.urls[0], self.name), self._endpoint.provider)

    @property
    def can_prefill(self) -> bool:
        return self._prefill_refusal is None and self._provider.prefills

    @property
    def caches_prompts(self) -> bool:
        """Whether its servers are known to have a prompt cache, even if they do not report it."""
        return any(resumer.is_known for resumer in self._resumers.values())

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as on another node of a cluster, makes connections of its own."""
        return partial(ServerModel, timeout=self._timeout, retries=self._retries), (
            replace(self._endpoint, name=self.name),
        )

    def sibling(self, name: str) -> "ServerModel":
        """Another model on the same servers. It shares this one's rate limits and connections, so do not close it."""
        other = ServerModel(replace(self._endpoint, name=name), timeout=self._timeout, retries=self._retries)
        other._rates, other._connections = self._rates, self._connections
        return other

    async def served_names(self) -> list[str]:
        try:
            return [str(entry["id"]) for entry in json.loads(await self.forward("models"))["data"]]
        except (TransportError, AuthError):
            raise
        except (ModelError, ValueError, LookupError, TypeError):
            return []

    async def load(self) -> None:
        if self.name:
            return
        names = await self.served_names()
        if len(names) != 1:
            listing = f" It serves: {', '.join(names[:20])}{', ...' * (len(names) > 20)}" if names else ""
            raise UsageError(f"Name the model to use at {self._hosts.all[0].label} with --model.{listing}")
        self.name = names[0]

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        self._leave_parent()
        if request.prefill and not self.can_prefill:
            raise PrefillError(self._prefill_refusal or f"{self._hosts.all[0].label} cannot continue a reply.")
        request = with_gguf_advice(
            with_advice(request, self.name), self.name, self._endpoint.provider.get("defaults", ())
        )
        started, attempt, reserved = time.monotonic(), 1, await self._rates.admit(request)
        failures: dict[Host, TransportError] = {}
        while True:
            lease = await self._hosts.acquire(failures)
            try:
                with lease as host:
                    async with aclosing(self._negotiate(host, request, reserved)) as chunks:
                        async for chunk in chunks:
                            yield chunk
                return
            except TransportError as error:
                broke = error
            if lease.was_premature(broke) and time.monotonic() - started < (self._timeout or MAX_RETRY_AFTER):
                continue
            # Moving to another healthy server needs no pause, and does not count as a retry.
            if (last := self._fail_over(host, broke, failures)) and self._gives_up(last, attempt, request):
                raise last from None
            pause = _pause(last, attempt) if last else 0
            yield Restart(str(broke), broke.completion_tokens)
            if last:
                await asyncio.sleep(pause)
                attempt, failures, reserved = attempt + 1, {}, await self._rates.admit(request)

    async def forward(self, route: str, body: bytes | None = None) -> bytes:
        """POST to another route, such as `embeddings`, or GET if there is no body. Tries each healthy server once."""
        self._leave_parent()
        failures: dict[Host, TransportError] = {}
        while True:
            lease = await self._hosts.acquire(failures)
            try:
                with lease as host:
                    return await self._forward(host, route, body)
            except TransportError as error:
                if last := self._fail_over(host, error, failures):
                    raise last from None

    def _fail_over(
        self, host: Host, error: TransportError, failures: dict[Host, TransportError]
    ) -> TransportError | None:
        """Record the failure. If no server is left to try, return the failure that is likeliest to clear soon."""
        failures[host] = error
        (self._unresponsive.add if isinstance(error, _Unresponsive) else self._unresponsive.discard)(host)
        if not self._hosts.usable(failures):
            likeliest = min(failures.values(), key=lambda e: (isinstance(e, _Unresponsive), e.retry_after or 0))
            likeliest.completion_tokens = error.completion_tokens
            return likeliest
        if error.status != 429 and host not in self._reported:
            self._reported.add(host)
            log.warning("%s While it fails, the other servers take its calls.", error)
        return None

    async def _forward(self, host: Host, route: str, body: bytes | None) -> bytes:
        reply = bytearray()
        try:
            async with asyncio.timeout(self._timeout), await self._connections.send(host, route, body) as response:
                await self._raise_for_status(response)
                async for data in response.content.iter_any():
                    reply += data
                    if len(reply) > _MAX_FORWARDED_BYTES:
                        raise ModelError(f"The reply of {host.label} is over the limit of 256 MiB. Ask for less.")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._transport_error(host, error) from None
        except BadReply as bad:
            raise bad.error.error(host.label, self.name, self._key) from None
        return bytes(reply)

    async def _fetch(self, host: Host, route: str, body: Body | None) -> Any:
        return json.loads(await self._forward(host, route, None if body is None else json.dumps(body).encode()))

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def _negotiate(self, host: Host, request: Request, reserved: float) -> AsyncGenerator[Chunk, None]:
        """Stream the reply. If the server refuses a field, adapt the request and send it again."""
        kind = (request.thinking, "tools" in request.extra)
        dialect = first = self._dialect_for(kind)
        while True:
            body = dialect.body(self.name, request)
            route, payload = await self._resuming(host, request, body) if request.prefill else (CHAT, body)
            reader, decoder = CompletionReader(keep_logprobs="logprobs" in request.extra), EventDecoder()
            continuation = self._thinking_format.continuation(request, self.name, may_repeat=route == CHAT)
            is_accepted = False
            try:
                async with await self._post(host, route, payload) as response:
                    silence = SilenceLimit(response.content, self._timeout)
                    try:
                        await self._raise_for_status(response)
                        while not decoder.done:
                            data, pieces = await response.content.readany(), reader.pieces
                            for event in decoder.feed(data) if data else decoder.close():
                                deltas = reader.read(event)
                                if reader.pieces == pieces:
                                    continue
                                silence.pause()
                                self._thinking_field = reader.thinking_field or self._thinking_field
                                if not is_accepted:
                                    is_accepted = True
                                    yield self._adopt(kind, dialect, first, request, body)
                                for delta in continuation.feed(deltas) if continuation else deltas:
                                    yield delta
                                silence.restart()
                    finally:
                        silence.cancel()
                    await linger(response)
                finish = reader.finish()
                break
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = self._transport_error(host, error)
            except BadReply as bad:
                if bad.error.is_cut_off:
                    cap = body.get("max_tokens") or body.get("max_completion_tokens")
                    finish = Finish("length", completion_tokens=cap, estimated=True)
                    break
                failure = self._failure(host, route, body, bad.error)
                if (
                    type(failure) in (ModelError, TransportError)
                    and not is_accepted
                    and (wiser := retry_as(dialect, request, body, payload, bad.error))
                ):
                    dialect = wiser
                    continue
                if request.prefill and type(failure) is ModelError and failure.status in (*NEGOTIABLE, 404, 405):
                    failure = PrefillError(f"{host.label} cannot continue a reply. {failure}", status=failure.status)
                    if CLOSE not in message_text(request.messages[-1]):  # a template may refuse just closed thinking
                        self._prefill_refusal = str(failure)
                elif type(failure) is ModelError and names_nothing(bad.error, payload):
                    failure = with_override(failure, host, dialect.changes_to_try(request, body))
            failure.completion_tokens = reader.generated_tokens()
            raise failure from None

        if not is_accepted:
            yield self._adopt(kind, dialect, first, request, body)
        is_whole = finish.reason == "stop"
        self._thinking_format.learn(request, reader.content, labelled=bool(reader.thoughts), is_whole=is_whole)
        if continuation:
            # If a complete reply never closed the think block, it did not start inside one.
            was_reply = is_whole and continuation.is_thinking and not request.prefill
            for delta in [Delta("".join(reader.content))] if was_reply else continuation.flush():
                yield delta
        self._warn_if_prompt_was_cut(host, request, finish)
        self._rates.settle(reserved, finish)
        yield finish

    def _dialect_for(self, kind: tuple[bool | None, bool]) -> Dialect:
        dialect = self._dialects.get(kind) or Dialect(self._provider)
        if self._thinking_field and dialect.provider.earlier_thinking == AS_RECEIVED:
            dialect = replace(dialect, provider=replace(dialect.provider, earlier_thinking=self._thinking_field))
        if dialect.takes_late_system and not self._takes_late_system:
            dialect = replace(dialect, takes_late_system=False)
        self._dialects[kind] = dialect
        return dialect

    async def _resuming(self, host: Host, request: Request, body: Body) -> tuple[str, Body]:
        """The route and body for a prefill."""
        *messages, last = body["messages"]
        if not (begun := message_text(last)).startswith(OPEN):
            return CHAT, body | FIELDS
        try:
            was_parsed = self._thinking_field is not None
            return await self._resumers[host].request(body | {"messages": messages}, begun, was_parsed=was_parsed)
        except PrefillError as error:
            self._prefill_refusal = f"{host.label} cannot continue a reply. {error}"
            raise PrefillError(self._prefill_refusal) from None

    async def _post(self, host: Host, route: str, body: Body) -> aiohttp.ClientResponse:
        async with asyncio.timeout(self._timeout):
            response = await self._connections.send(host, route, json.dumps(body).encode())
        host.has_answered = True
        host.has_chat |= response.status == 200 and response.content_type != "text/html"
        return response

    def _adopt(
        self, kind: tuple[bool | None, bool], dialect: Dialect, first: Dialect, request: Request, body: dict[str, Any]
    ) -> Sent:
        """Keep a dialect that worked, and warn of its changes. Keeping failed ones would let one request affect all."""
        if (settled := dialect.settled()) is not first:
            self._dialects[kind] = settled
            self._takes_late_system &= settled.takes_late_system
        sent = dialect.describe(request, body)
        lost = [f"{self.name} does not take {_setting(request, name)}; going on without it." for name in sent.omitted]
        for warning in (*settled.warnings, *lost):
            if warning not in self._warnings_given:
                self._warnings_given.add(warning)
                log.warning("%s", warning)
        return sent

    def _failure(self, host: Host, route: str, body: Body, said: ErrorBody) -> ModelError:
        optional = [name for name in body if name not in ("model", "messages")]
        names_a_field = said.status == 403 and bool(named_field(optional, said.message.lower(), said.param))
        failure = said.error(host.label, self.name, self._key, names_a_field=names_a_field)
        if type(failure) is not ModelError or route != CHAT or not (said.status in (404, 405) or said.status < 400):
            return failure
        if host.has_chat:  # the address worked before, so a gateway has lost its backend
            return replace(said, status=502, message=f"{said.status} {said.message}").error(
                host.label, self.name, self._key
            )
        return self._of_address(failure)

    async def _raise_for_status(self, response: aiohttp.ClientResponse) -> None:
        if response.status != 200:
            body = b""
            while len(body) < _MAX_ERROR_BYTES and (more := await response.content.read(_MAX_ERROR_BYTES)):
                body += more
            text = body.decode("utf-8", "replace")
            raise BadReply(read_error(response.status, text, response.headers.get("Retry-After")))

    def _transport_error(self, host: Host, error: Exception) -> ModelError:
        if isinstance(error, aiohttp.ClientSSLError):
            insecure = ModelError(f"Cannot connect securely to {host.label}: {error.os_error}. Check --base-url.")
            return self._of_address(insecure)
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            kind = TransportError if host.has_answered else _Unresponsive
            return kind(f"Cannot reach {host.label}. Check that the server is running and that --base-url is right.")
        if isinstance(error, TimeoutError):
            return _Unresponsive(f"{host.label} sent nothing for {self._timeout:g} s. If it is slow, raise --timeout.")
        return TransportError(f"The connection to {host.label} broke ({type(error).__name__}). Check the server's log.")

    def _of_address(self, error: ModelError) -> ModelError:
        """With several servers, treat a wrong address or a gateway with no backend as one dead host, and fail over."""
        return _Unresponsive(str(error)) if len(self._hosts.all) > 1 else error

    def _gives_up(self, error: TransportError, attempt: int, request: Request) -> bool:
        # Cut retries short only when every host is unreachable.
        is_hopeless = isinstance(error, _Unresponsive) and len(self._unresponsive) == len(self._hosts.all)
        allowed = min(1, self._retries) if is_hopeless else self._retries
        return attempt > allowed or (error.retry_after or 0) > (request.longest_pause or MAX_RETRY_AFTER)

    def _warn_if_prompt_was_cut(self, host: Host, request: Request, finish: Finish) -> None:
        """Ollama and OpenRouter silently truncate an over-long prompt; only the token count shows it."""
        if self._has_warned_of_cut or (finish.prompt_tokens or 0) < 500:
            return
        expected = estimate_prompt_tokens(request.messages)
        if expected > 2.2 * (finish.prompt_tokens or 0):
            self._has_warned_of_cut = True
            log.warning(
                "%s read %d tokens of a prompt of about %d, so it may have cut the question short. "
                "Give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH).",
                *(host.label, finish.prompt_tokens, expected),
            )


def _setting(request: Request, name: str) -> str:
    return f"a switch that turns thinking {'on' if request.thinking else 'off'}" if name == "thinking" else repr(name)


def _pause(error: TransportError, attempt: int) -> float:
    if error.retry_after is not None:
        if 5 <= error.retry_after <= MAX_RETRY_AFTER:
            log.warning("The server asks for a pause of %.0f s; waiting.", error.retry_after)
        return error.retry_after
    return min(30.0, FIRST_BACKOFF * 2.0 ** (attempt - 1)) * random.uniform(0.75, 1.25)
