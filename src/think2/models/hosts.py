"""Load balancing over a model's servers, with a concurrency limit on any that returns 429."""

import asyncio
import math
import time
import urllib.request
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit, urlunsplit

from think2.errors import TransportError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_REST = 30.0
# A host's concurrency limit is removed once it is about this many times the calls in progress, or after this long
# without a 429.
_ROOMY = 4
_FORGIVEN_SECONDS = 60
_LEAST_PATIENCE = 0.25


class Host:
    """One server and its observed health."""

    def __init__(self, base_url: str) -> None:
        self.address = urlsplit(base_url)
        self.label = urlunsplit(self.address._replace(query=""))  # a query string may hold a key
        name = self.address.hostname or ""
        is_direct = name in _LOOPBACK or urllib.request.proxy_bypass(name)
        self.proxy = None if is_direct else urllib.request.getproxies().get(self.address.scheme)
        self.has_answered = self.has_chat = False
        self.busy = 0
        self.window = math.inf
        """The concurrency limit. A 429 halves it, and each `window` successful calls add one."""
        self.patience = _LEAST_PATIENCE
        """Seconds after a 429 until `window` doubles if calls are queued, so that a long reply does not block them.
        Repeated 429s double this delay."""
        self.widens_at = 0.0
        self.failures = 0
        self.rests_until = self.paused_until = self.narrowed_at = self.used_at = 0.0

    def is_usable(self, now: float) -> bool:
        """False during a Retry-After pause. After a failure and its backoff, one trial call at a time is allowed."""
        return self.paused_until <= now and (not self.failures or (self.rests_until <= now and not self.busy))

    def url(self, route: str) -> str:
        """The route's URL. A route that starts with a slash replaces the `/v1` at the end of the base URL."""
        base = self.address.path
        path = base.removesuffix("/v1") + route if route.startswith("/") else f"{base}/{route}"
        return urlunsplit(self.address._replace(path=path))


class Hosts:
    def __init__(self, base_urls: Sequence[str], timeout: float | None = None) -> None:
        """A queued call gives up once no other call has succeeded for `timeout` seconds."""
        self.all = [Host(url) for url in base_urls]
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._moving: deque[asyncio.Future[None]] = deque()
        self._timeout = timeout or math.inf
        self._succeeded_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def usable(self, tried: Collection[Host]) -> list[Host]:
        now = time.monotonic()
        return [host for host in self.all if host not in tried and host.is_usable(now)]

    async def acquire(self, tried: Collection[Host] = ()) -> "Lease":
        """Lease the least busy healthy server not in `tried`. If none is healthy, take the one with fewest failures."""
        queued_at = None
        while True:
            now, usable = time.monotonic(), self.usable(tried)
            if free := [h for h in usable or self.all if h not in tried and h.busy + 1 <= h.window]:
                host = min(free, key=lambda h: (0 if usable else h.failures, h.busy, h.used_at))
                host.busy, host.used_at = host.busy + 1, now
                if len(free) > 1 or host.busy + 1 <= host.window:
                    self._wake()
                return Lease(self, host, now, queued_at is not None)
            queued_at = queued_at or now
            if now - max(queued_at, self._succeeded_at) > self._timeout:
                self._wake()
                raise TransportError(
                    f"{self.all[0].label} took no further call for {self._timeout:g} s. Try again later.",
                    status=429,
                )
            self._timer = self._timer or asyncio.get_running_loop().call_later(_LEAST_PATIENCE, self._widen)
            # A call that is failing over may be unable to use the freed server, so it waits in a separate queue and
            # does not use up another call's wake-up.
            (self._moving if tried else self._waiting).append(turn := asyncio.get_running_loop().create_future())
            try:
                await turn
            except asyncio.CancelledError:
                self._wake()  # pass on a wake-up that this call may just have received
                raise

    def release(self, host: Host, started: float, error: BaseException | None) -> None:
        now = time.monotonic()
        if isinstance(error, TransportError) and error.retry_after:
            host.paused_until = now + min(_LONGEST_REST, error.retry_after)
        if error is None:
            host.failures, host.rests_until = 0, 0.0
            is_roomy = host.window > _ROOMY * (host.busy + _ROOMY) or now - host.narrowed_at > _FORGIVEN_SECONDS
            host.window = math.inf if is_roomy else host.window + 1 / host.window
            host.patience, self._succeeded_at = _LEAST_PATIENCE if is_roomy else host.patience, now
        elif isinstance(error, TransportError) and error.status == 429:
            # Ignore a 429 for a call that started before the limit was last lowered.
            if started >= host.narrowed_at:
                host.window, host.narrowed_at = max(1.0, min(host.window, host.busy) / 2), now
                host.patience = min(_LONGEST_REST, 2 * host.patience) if host.busy > 1 else 2 * _LEAST_PATIENCE
                host.widens_at = now + host.patience
        elif isinstance(error, TransportError) and host.rests_until <= started:
            host.failures += 1
            host.rests_until = now + min(_LONGEST_REST, 2.0 ** min(host.failures - 1, 10))
        host.busy -= 1
        self._wake()

    def _widen(self) -> None:
        now, self._timer = time.monotonic(), None
        if not (self._waiting or self._moving):
            return
        for host in self.all:
            if now >= host.widens_at and host.busy + 1 > host.window:
                host.window, host.widens_at = 2 * host.window, now + _LEAST_PATIENCE
        self._wake()
        self._timer = asyncio.get_running_loop().call_later(_LEAST_PATIENCE, self._widen)

    def _wake(self) -> None:
        while self._moving:
            if not (turn := self._moving.popleft()).done():
                turn.set_result(None)
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return


@dataclass(frozen=True, slots=True)
class Lease:
    """One call's slot on a server. On exit, the call's outcome updates that server's health."""

    hosts: Hosts
    host: Host
    started: float
    was_queued: bool

    def was_premature(self, error: TransportError) -> bool:
        """True if the call left the queue too early: it got a 429 without Retry-After while others were running."""
        return self.was_queued and error.status == 429 and not error.retry_after and self.host.busy > 0

    def __enter__(self) -> Host:
        return self.host

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.hosts.release(self.host, self.started, error)
