"""A real Ray cluster on loopback: a head with no CPUs and two worker nodes. It runs in a process of its own."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import think2
from tests.live.models import SMALL_MODEL
from tests.scripted import Say, arithmetic

pytestmark = pytest.mark.needs("ray")

CLUSTER = """
import sys
from ray.cluster_utils import Cluster
from think2.evaluation.runs.cluster import without_dashboard

head = {"num_cpus": 0, "object_store_memory": 80 << 20, "no_monitor": True, "include_log_monitor": False}
# By default Ray takes 15 seconds to give up on a node.
head["_system_config"] = {"health_check_period_ms": 200}
with without_dashboard():
    cluster = Cluster(initialize_head=True, head_node_args=head)
nodes = [cluster.add_node(num_cpus=1, object_store_memory=80 << 20) for _ in range(2)]
print(cluster.address, flush=True)
for _ in sys.stdin:
    cluster.remove_node(nodes.pop(), allow_graceful=False)
    print("killed", flush=True)
cluster.shutdown()
"""
ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "THINK2_THREADS": "1"}
ENVIRONMENT |= {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}  # no idle workers
ITEMS, AT_ONCE = 24, 2


def think2_eval(*arguments):
    command = [sys.executable, "-m", "think2", "eval", *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | ENVIRONMENT, capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stderr


def comparable(folder):
    return [row | {"usage": row["usage"] | {"seconds": 0}} for row in think2.Run(folder).rows()]


@pytest.fixture
def cluster():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=os.environ | ENVIRONMENT, text=True, **pipes) as process:
        yield process


def test_a_lost_node_costs_only_its_calls_in_flight(cluster, server, cli, tmp_path):
    address = cluster.stdout.readline().strip()
    assert address.startswith("127.0.0.1:")
    data = tmp_path / "sums.csv"
    data.write_text("question,answer\n" + "".join(f"What is {n} + 9?,{n + 9 + n % 2}\n" for n in range(ITEMS)))
    common = [data, "-s", "dual", "-s", "vote", "--samples", 3, "--concurrency", AT_ONCE, *server.flags]
    cli("eval", *common, "--out", tmp_path / "local")
    local_calls = len(server.requests)
    server.requests.clear()

    def kills_a_node_midway(body):
        if len(server.requests) >= local_calls // 2 and alive:
            alive.clear()
            print(file=cluster.stdin, flush=True)
            killed.append(cluster.stdout.readline())
        return Say(arithmetic(body), pause=0.01 if alive or killed else 0.3)

    alive, killed = [True], []
    server.script(kills_a_node_midway)
    # Begun without Ray, carried on with it, and finished without it.
    cli("eval", *common, "--out", tmp_path / "ray", "--limit", 3)
    think2_eval(*common, "--out", tmp_path / "ray", "--limit", ITEMS - 3, "--ray", address)
    assert killed == ["killed\n"]
    cli("eval", *common, "--out", tmp_path / "ray")

    assert comparable(tmp_path / "ray") == comparable(tmp_path / "local")
    assert len(comparable(tmp_path / "ray")) == 2 * ITEMS
    times_paid = Counter(json.dumps(body, sort_keys=True) for body in server.requests)
    assert len(times_paid) == local_calls
    assert sum(times_paid.values()) - local_calls <= 2 * AT_ONCE


@pytest.mark.live
def test_a_new_local_cluster_runs_its_own_model_and_a_plugin(tmp_path):
    plugin = Path(tmp_path, "where.py")
    plugin.write_text(
        "class Where:\n"
        "    name = 'where'\n"
        "    async def run(self, query, context):\n"
        "        import ray\n"
        "        call = await context.call(context.prompt('standard'))\n"
        "        return context.answer(call, 'unchecked', 'answered', str(ray.get_runtime_context().get_actor_id()))\n"
        "STRATEGIES = [Where()]\n"
    )
    flags = ["-m", SMALL_MODEL, "--max-tokens", 8, "--limit", 2, "--plugin", plugin, "-s", "where"]
    think2_eval("--ray", "demo", *flags, "--out", tmp_path / "run")
    rows = list(think2.Run(tmp_path / "run").rows(traces=True))
    assert len(rows) == 2
    assert all(row["text"] and row["trace"]["conclusion"] != "None" for row in rows)
