"""Choosing which of a model's servers takes a call, and holding calls back from one that says it is busy."""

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
# A window is lifted once it is this many times what is in use, or no 429 has come for this long.
_ROOMY = 4
_FORGIVEN_SECONDS = 60
_LEAST_PATIENCE = 0.25


class NoTurn(TransportError):
    """A call waited out the whole timeout for its turn, so it is not tried again."""


class Host:
    """One server, and what its replies have shown of its health."""

    def __init__(self, base_url: str) -> None:
        self.address = urlsplit(base_url)
        self.label = urlunsplit(self.address._replace(query=""))  # a query string may hold a key
        name = self.address.hostname or ""
        is_direct = name in _LOOPBACK or urllib.request.proxy_bypass(name)
        self.proxy = None if is_direct else urllib.request.getproxies().get(self.address.scheme)
        self.has_answered = self.has_chat = False
        self.busy = 0
        self.window = math.inf
        """How many calls it may have at once. A 429 halves this, and each full window of successes adds one."""
        self.patience = _LEAST_PATIENCE
        """Calls that wait this long double the window, so that none waits on another's long reply. A 429 doubles it."""
        self.widens_at = 0.0
        self.failures = 0
        self.rests_until = self.paused_until = self.narrowed_at = self.used_at = 0.0

    def is_usable(self, now: float) -> bool:
        """One that failed gets a single trial call after a rest."""
        return self.paused_until <= now and (not self.failures or (self.rests_until <= now and not self.busy))

    def url(self, route: str) -> str:
        """A route that starts with a slash is beside `/v1`, not under it."""
        base = self.address.path
        path = base.removesuffix("/v1") + route if route.startswith("/") else f"{base}/{route}"
        return urlunsplit(self.address._replace(path=path))


class Hosts:
    def __init__(self, base_urls: Sequence[str], timeout: float | None = None) -> None:
        """A call gives up waiting for its turn once no other has ended for `timeout` seconds."""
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
        """The least busy healthy server that this call has not tried; with none, the one that has failed least."""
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
                raise NoTurn(
                    f"{self.all[0].label} took no further call for {self._timeout:g} s. Try again later.",
                    status=429,
                )
            self._timer = self._timer or asyncio.get_running_loop().call_later(_LEAST_PATIENCE, self._widen)
            # One that cannot use every server may be woken in vain, so it must not take the turn of one that can.
            (self._moving if tried else self._waiting).append(turn := asyncio.get_running_loop().create_future())
            try:
                await turn
            except asyncio.CancelledError:
                self._wake()  # in case the turn had just come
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
            # Calls that were already on their way tell nothing new.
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
    """One call's hold on a server. How the call ends tells of that server's health."""

    hosts: Hosts
    host: Host
    started: float
    was_queued: bool

    def was_premature(self, error: TransportError) -> bool:
        """Whether it was let in beside other calls to see if there was room, and there was none."""
        return self.was_queued and error.status == 429 and not error.retry_after and self.host.busy > 0

    def __enter__(self) -> Host:
        return self.host

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.hosts.release(self.host, self.started, error)
