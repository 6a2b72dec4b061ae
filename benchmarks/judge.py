"""What the judge adds to the screen, live, on RAGTruth's question answering.

    THINK2_SHARED_DIR=... python -m benchmarks.judge --base-url URL -m MODEL --out replies.jsonl [--sources 30]

Each source gives one supported and one flawed answer, the two closest in length, so that length tells little. The
shortest such sets are taken. The weights of the screen come from other sources. Every reply is kept in `--out`, so
the same command again asks only what is new.
"""

import argparse
import asyncio
import hashlib
import json
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score

import think2
from benchmarks.sources import fold_models, load
from think2.checks.screen import report as comparing
from think2.models.base import Restart
from think2.models.server import ServerModel
from think2.settings import Endpoint

CONCURRENCY = 2


class StoredReplies:
    """A server's model that is never asked the same thing twice."""

    def __init__(self, name, base_url, path):
        self.name, self._path = name, path
        self._server = ServerModel(Endpoint(name, (base_url,)), timeout=3600, retries=4)
        path.touch()
        self._stored = {row["key"]: row for row in map(json.loads, path.read_text(encoding="utf-8").splitlines())}

    async def stream(self, request):
        key = hashlib.sha256(json.dumps([self.name, request.messages]).encode()).hexdigest()
        if key not in self._stored:
            await self._server.load()
            *chunks, finish = [chunk async for chunk in self._server.stream(replace(request, logprobs=False))]
            text = ""
            for chunk in chunks:
                if isinstance(chunk, Restart):
                    text = ""
                elif isinstance(chunk, think2.Delta) and not chunk.thinking:
                    text += chunk.text
            ending = [finish.reason, finish.prompt_tokens, finish.completion_tokens]
            self._stored[key] = {"key": key, "text": text, "finish": ending}
            with self._path.open("a", encoding="utf-8") as out:
                print(json.dumps(self._stored[key]), file=out)
        yield think2.Delta(self._stored[key]["text"])
        yield think2.Finish(*self._stored[key]["finish"])

    async def aclose(self):
        await self._server.aclose()


def shortest_pairs(count):
    by_source = defaultdict(lambda: ([], []))
    for example in load("ragtruth_qa"):
        by_source[example.source_id][example.supported].append(example)
    pairs = [
        min(product(*sides), key=lambda pair: abs(len(pair[0].answer) - len(pair[1].answer)))
        for sides in by_source.values()
        if all(sides)
    ]
    return sorted(pairs, key=lambda pair: len(pair[0].document) + sum(len(each.answer) for each in pair))[:count]


async def judged(example, client):
    alone = await client.check(example.question, example.answer, sources=[example.document], max_calls=0)
    both = await client.check(example.question, example.answer, sources=[example.document])
    if any(not finding.ran for finding in both.findings):
        raise think2.ModelError(both.trace.conclusion)
    return {
        "source": example.source_id,
        "supported": example.supported,
        "alone": {"status": alone.status, "confidence": alone.confidence or 0.5},
        "with the judge": {"status": both.status, "confidence": both.confidence or 0.5},
        "usage": both.usage.model_dump(),
    }


async def judge_all(pairs, judge):
    rows, slots = [], asyncio.Semaphore(CONCURRENCY)

    async def judge_pair(pair):
        async with slots:  # One after the other, so that the server still holds the document.
            rows.extend([await judged(example, client) for example in pair])

    async with think2.AsyncClient(judge) as client:
        for fold, model in enumerate(fold_models()[1]):
            with mock.patch.object(comparing, "builtin_model", return_value=model):
                await asyncio.gather(*(judge_pair(pair) for pair in pairs if pair[0].fold == fold))
    await judge.aclose()
    return rows


def report(rows):
    labels = np.array([row["supported"] for row in rows])
    print(f"{len(rows)} answers, {labels.sum()} of them supported")
    confidences = []
    for arm in ("alone", "with the judge"):
        confidences.append(np.array([row[arm]["confidence"] for row in rows]))
        counts = Counter((row[arm]["status"], row["supported"]) for row in rows)
        print(f"{arm}: AUROC {roc_auc_score(labels, confidences[-1]):.3f}")
        for status in ("checked", "unchecked", "doubtful"):
            print(f"  {status}: {counts[status, True]} supported, {counts[status, False]} flawed")
    sources, random, gains = np.array([row["source"] for row in rows]), np.random.default_rng(0), []
    for _ in range(1000):
        names = np.unique(sources)
        drawn = np.concatenate([np.flatnonzero(sources == name) for name in random.choice(names, len(names))])
        gains.append(np.diff([roc_auc_score(labels[drawn], each[drawn]) for each in confidences])[0])
    print("gain in AUROC, 95% interval by resampling sources:", np.percentile(gains, [2.5, 97.5]).round(3))
    paid = [row["usage"] for row in rows if row["usage"]["calls"]]
    means = {name: round(np.mean([u[name] for u in paid])) for name in ("calls", "prompt_tokens", "completion_tokens")}
    print(f"a model was called for {len(paid)} answers; their means: {means}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sources", type=int, default=30)
    options = parser.parse_args()
    judge = StoredReplies(options.model, options.base_url, options.out)
    report(asyncio.run(judge_all(shortest_pairs(options.sources), judge)))


if __name__ == "__main__":
    main()
