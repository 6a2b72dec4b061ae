"""Running the proxy under uvicorn, in this process or as several workers."""

import asyncio
import functools
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from think2.errors import UsageError
from think2.evaluation.runs.recording import require_recording
from think2.proxy.app import Proxy
from think2.proxy.observing import SHARED_METRICS, JsonHandler, write_line
from think2.proxy.options import ProxyOptions
from think2.proxy.service import Service

_BACKLOG = 4096
# Longer than a load balancer keeps an idle connection, so that it never sends a request down one that is closing.
_IDLE_SECONDS = 75
# On a busy machine a worker needs longer to start than uvicorn waits before it kills one.
_WORKER_SILENCE_SECONDS = 120


def run(options: ProxyOptions) -> None:
    """Serve until SIGTERM or Ctrl-C, and then until the open requests have ended."""
    _allow_sockets(2 * options.max_requests + 1024)
    with listen(options) as listener, _json_log():
        if options.workers == 1:
            _run_here(options, listener)
        else:
            _run_workers(options, listener)


def listen(options: ProxyOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        why = os.strerror(number) if number > 0 else "no such address"
        raise UsageError(f"Cannot listen on {options.host}:{options.port} ({why}). Change --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def configure(app: Callable[..., Any], options: ProxyOptions, *, factory: bool = False) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=factory,
        interface="asgi3",
        workers=options.workers,
        backlog=_BACKLOG,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=options.drain,  # type: ignore[arg-type]
        timeout_worker_healthcheck=_WORKER_SILENCE_SECONDS,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )


def _run_here(options: ProxyOptions, listener: socket.socket) -> None:
    proxy = Proxy(options)
    server = uvicorn.Server(configure(proxy, options))
    failures: list[BaseException] = []

    def on_loaded(loading: asyncio.Task[None]) -> None:
        if loading.cancelled():
            return
        if error := loading.exception():
            failures.append(error)
            server.should_exit = True
        else:
            _announce(listener, proxy.service)

    proxy.on_loaded = on_loaded
    # After draining, uvicorn raises the signal again. An orderly stop is a success.
    before = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    thresholds = _spare_the_collector()
    try:
        server.run([listener])
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
        signal.signal(signal.SIGTERM, before)
    if failures:
        raise failures[0]


def _run_workers(options: ProxyOptions, listener: socket.socket) -> None:
    async def try_out() -> None:
        """Load once before the workers start, so that a wrong setting is reported once and a model downloaded once."""
        async with aclosing(Service(options)) as service:
            if options.record:
                require_recording(options.record.expanduser())
            await service.load()
            _announce(listener, service)

    asyncio.run(try_out())
    config = configure(functools.partial(_worker, options), options, factory=True)
    with tempfile.TemporaryDirectory(prefix="think2-metrics-", ignore_cleanup_errors=True) as folder:
        os.environ[SHARED_METRICS] = folder
        try:
            Multiprocess(config, sockets=[listener]).run()
        finally:
            del os.environ[SHARED_METRICS]


def _worker(options: ProxyOptions) -> Proxy:
    for name in ("think2", "uvicorn"):
        logging.getLogger(name).handlers = [JsonHandler(logging.WARNING)]
    threading.Thread(target=_end_with_parent, daemon=True).start()
    proxy = Proxy(options)
    _spare_the_collector()
    return proxy


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, which would go on holding the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _spare_the_collector() -> tuple[int, int, int]:
    """Run the cycle collector less often, since most objects die with their request. Return the old thresholds."""
    before = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(20_000)
    return before


def _announce(listener: socket.socket, service: Service) -> None:
    host, port = listener.getsockname()[:2]
    root = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    message = f"Chat at {root}/chat or use the base URL {root}/v1 and the model think2."
    if not service.model.name:
        message = f"Use the base URL {root}/v1 and any of the upstream's models. The chat page needs --model."
    rules = len(service.client.setup.rules.on_calls) + len(service.client.setup.rules.on_text)
    write_line("info", "ready", message=message, url=f"{root}/v1", model=service.model.name, rules=rules)


@contextmanager
def _json_log() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("think2", "uvicorn")]
    before = [logger.handlers for logger in loggers]
    for logger in loggers:
        logger.handlers = [JsonHandler(logging.WARNING)]
    try:
        yield
    finally:
        for logger, handlers in zip(loggers, before, strict=True):
            logger.handlers = handlers


def _allow_sockets(wanted: int) -> None:
    """Raise the limit on open files, which often starts at 256 or 1,024. Each request holds two sockets."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(OSError, ValueError):
            if 0 <= soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
