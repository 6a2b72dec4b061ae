"""Running items on a Ray cluster.

Ray places one actor on each node and restarts it. Strategies, models and graders run there, but an actor asks the
coordinator's ledger before each call. So replies are shared, budgeted and stored exactly as in a local run, and a
lost node costs only the calls that it had in flight.
"""

import asyncio
import itertools
import logging
import logging.handlers
import os
import queue
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple

from think2.errors import MissingExtraError, RunError, TransportError, UsageError
from think2.evaluation.items import Item
from think2.evaluation.runs.job import Job
from think2.evaluation.runs.records import Score
from think2.evaluation.runs.worker import Worker
from think2.models.completion import Completion
from think2.models.metering import Meter, current_meter
from think2.reasoning.calls.wrappers import Memo
from think2.reasoning.records.trace import Answer

_LOSSES_PER_ITEM = 5
# The messages from the item that the current task is working on, to the coordinator.
_outbox: ContextVar[asyncio.Queue[tuple[str, Any]]] = ContextVar("outbox")


class _Node:
    """The actor. Errors travel as values, so that they arrive as themselves and not wrapped by Ray."""

    def __init__(self, job: Job) -> None:
        self._worker = Worker(job, self._ask_ledger)
        # Nobody sees a node's own output, so its warnings go to the coordinator.
        self._warnings: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        handler = logging.handlers.QueueHandler(self._warnings)
        handler.setLevel(logging.WARNING)
        logging.getLogger("think2").addHandler(handler)
        self._tickets = itertools.count(int.from_bytes(os.urandom(6)))  # a restarted actor must not reuse one
        self._waiting: dict[int, tuple[Callable[[], Awaitable[Completion]], asyncio.Future[Completion]]] = {}

    async def ready(self) -> None:
        pass

    async def work(self, task: str, item: Item, strategy: str) -> AsyncIterator[tuple[str, Any]]:
        outbox: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()

        async def run() -> None:
            _outbox.set(outbox)
            outbox.put_nowait(("done", _portable(await _outcome_of(self._worker(task, item, strategy)))))

        running = asyncio.ensure_future(run())
        try:
            while (message := await outbox.get())[0] != "done":
                yield message
            while not self._warnings.empty():
                yield "warning", self._warnings.get().getMessage()
            yield message
        finally:
            running.cancel()

    async def make(self, ticket: int) -> tuple[Completion | Exception, list[tuple[int, int]]]:
        """Also gives the tokens of the tries that broke off."""
        wasted: list[tuple[int, int]] = []
        current_meter.set(Meter(lambda *tokens: wasted.append(tokens)))
        return _portable(await _outcome_of(self._waiting[ticket][0]())), wasted

    async def settle(self, ticket: int, outcome: Completion | Exception) -> None:
        _, reply = self._waiting.pop(ticket)
        if reply.cancelled():
            return
        if isinstance(outcome, Exception):
            reply.set_exception(outcome)
        else:
            reply.set_result(outcome)

    async def _ask_ledger(self, call: Mapping[str, Any], make: Callable[[], Awaitable[Completion]]) -> Completion:
        ticket, reply = next(self._tickets), asyncio.get_running_loop().create_future()
        self._waiting[ticket] = (make, reply)
        _outbox.get().put_nowait(("call", (ticket, call)))
        return await reply  # type: ignore[no-any-return]


async def _outcome_of(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except Exception as error:
        return error


def _portable(outcome: Any) -> Any:
    """An error that cannot be rebuilt on arrival would look like the loss of its worker."""
    if isinstance(outcome, Exception):
        from ray import cloudpickle

        try:
            cloudpickle.loads(cloudpickle.dumps(outcome))
        except Exception:
            return RuntimeError(f"{type(outcome).__name__}: {outcome}")
    return outcome


class _Place(NamedTuple):
    """Room for one item on an actor. The lowest rank goes first, which spreads a few items over all the nodes."""

    rank: int
    actor: int
    life: int
    """How often the actor had been lost when this was offered. A further loss voids it."""


class Cluster:
    """Stands in for a local `Worker`."""

    def __init__(self, ray: Any, job: Job) -> None:
        self._ray = ray
        self._warn, self._places = job.setup.warn_once, 2 * job.concurrency
        self._free: asyncio.PriorityQueue[_Place] = asyncio.PriorityQueue()
        self._cannot_start: RunError | None = None
        self._rejoining: set[asyncio.Future[None]] = set()
        self.actors = [self._start(job, node) for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not self.actors:
            raise RunError("The Ray cluster has no node with a CPU to spare. Start a worker node.")
        self._lives = [0] * len(self.actors)
        for actor in range(len(self.actors)):
            self._offer_when_ready(actor)

    async def run(self, memo: Memo, task: str, item: Item, strategy: str) -> tuple[Score, Answer | None]:
        for _ in range(_LOSSES_PER_ITEM):
            place = await self._take_place()
            try:
                outcome = await self._run_on(self.actors[place.actor], memo, task, item, strategy)
            except self._ray.exceptions.RayError:
                if place.life == self._lives[place.actor]:
                    self._lives[place.actor] += 1
                    self._offer_when_ready(place.actor)
                continue
            self._free.put_nowait(place)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome  # type: ignore[no-any-return]
        raise RunError(f"Item {item.id} of {task} lost its Ray worker {_LOSSES_PER_ITEM} times. Check their memory.")

    def close(self) -> None:
        for waiting in self._rejoining:
            waiting.cancel()
        for actor in self.actors:
            self._ray.kill(actor)

    def _start(self, job: Job, node: Mapping[str, Any]) -> Any:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        # A model of its own gets the whole node. Calling servers takes little.
        has = {"CPU": 1} if job.base_url else node["Resources"]
        actor = self._ray.remote(_Node).options(
            num_cpus=min(has["CPU"], node["Resources"]["CPU"]),
            num_gpus=has.get("GPU", 0),
            max_restarts=-1,
            max_concurrency=100_000,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True),
        )
        return actor.remote(replace(job, tasks=()))

    async def _take_place(self) -> _Place:
        while True:
            place = await self._free.get()
            if self._cannot_start:
                self._free.put_nowait(place)  # for the next that waits
                raise self._cannot_start
            if place.life == self._lives[place.actor]:
                return place

    def _offer_when_ready(self, actor: int) -> None:
        """An actor takes work only once it is up, so one with no node to restart on holds no item."""

        async def wait() -> None:
            try:
                await self.actors[actor].ready.options(max_task_retries=-1).remote()
            except self._ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                self._cannot_start = RunError(
                    f"A Ray worker cannot start ({cause}). Install think2, and all that plugins import, on every node."
                )
            for rank in range(self._places):
                self._free.put_nowait(_Place(rank, actor, self._lives[actor]))

        waiting = asyncio.ensure_future(wait())
        self._rejoining.add(waiting)
        waiting.add_done_callback(self._rejoining.discard)

    async def _run_on(self, actor: Any, memo: Memo, task: str, item: Item, strategy: str) -> Any:
        async def answer(ticket: int, call: Mapping[str, Any]) -> None:
            async def make() -> Completion:
                made: tuple[Completion | Exception, list[tuple[int, int]]] = await actor.make.remote(ticket)
                outcome, wasted = made
                if meter := current_meter.get():
                    for tokens in wasted:
                        meter.record(*tokens)
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome

            outcome = await _outcome_of(memo(call, make))
            if isinstance(outcome, self._ray.exceptions.RayError):
                outcome = TransportError("A Ray worker was out of reach.")  # if it is dead, nobody hears this
            await actor.settle.remote(ticket, outcome)

        answering = []
        try:
            async for reference in actor.work.remote(task, item, strategy):
                kind, content = await reference
                if kind == "call":
                    answering.append(asyncio.ensure_future(answer(*content)))
                elif kind == "warning":
                    self._warn(content)
            return content
        finally:
            for each in answering:
                each.cancel()
            await asyncio.gather(*answering, return_exceptions=True)


def without_dashboard() -> AbstractContextManager[Any]:
    """Start a new cluster without Ray's dashboard process.

    Even with the dashboard and usage reporting turned off, that process runs, and probes cloud metadata addresses.
    """
    from unittest import mock

    return mock.patch("ray._private.node.Node.start_api_server")


@asynccontextmanager
async def cluster_for(job: Job) -> AsyncIterator[Cluster]:
    if (job.ray or "").startswith("ray://"):
        raise UsageError("Ray Client (ray://) cannot stream results. Run this on a node, with --ray HOST:PORT or auto.")
    if job.ray == "local":
        # Read when Ray is imported. Despite its name, it keeps a cluster on loopback on every system.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise MissingExtraError.for_extra("ray", "--ray") from None

    is_ours = not ray.is_initialized()
    if is_ours:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            with without_dashboard():
                ray.init(job.ray, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # Ray raises the bare class too
            raise RunError(f"Cannot join the Ray cluster at {job.ray}: {error}") from None
    # A plugin that was loaded from a file cannot be imported by name on another machine.
    for name, module in list(sys.modules.items()):
        if name.startswith("think2_plugin_"):
            ray.cloudpickle.register_pickle_by_value(module)
    try:
        cluster = Cluster(ray, job)
        try:
            yield cluster
        finally:
            cluster.close()
    finally:
        if is_ours:
            ray.shutdown()
