"""What `think2.check` makes of JSON extracted from receipts, with no model call.

    python -m benchmarks.receipts [--limit N]

Every recorded extraction is right. Wrong ones are made by replacing the total.
"""

import argparse
import asyncio
import json
import random
import re

from sklearn.metrics import roc_auc_score

import think2
from benchmarks.tool_calls_data import rows

AMOUNT = re.compile(r"(?<![\d.,])\d+\.\d\d(?![\d.%])")
SCHEMA = {"type": "object", "required": ["company", "date", "address", "total"]}


def extractions(row):
    right, seeded = json.loads(row["responses"][0]), random.Random(row["id"])
    yield "right", right
    if others := sorted({float(each) for each in AMOUNT.findall(row["meta"]["sources"][0])} - {0, right["total"]}):
        yield "another amount of the receipt as total", right | {"total": seeded.choice(others)}
    yield "a made-up total", right | {"total": round(right["total"] * seeded.uniform(1.1, 2), 2)}


def lowered(verdict):
    return -sum(finding.score or 0 for finding in verdict.findings if not finding.passed)


async def main(limit):
    groups = {}
    async with think2.AsyncClient() as client:
        for row in list(rows("extracted_sroie"))[:limit]:
            for name, value in extractions(row):
                options = {"sources": row["meta"]["sources"], "schema": SCHEMA, "max_calls": 0}
                groups.setdefault(name, []).append(await client.check(row["question"], json.dumps(value), **options))
    for name, group in groups.items():
        doubted, checked = (sum(verdict.status == status for verdict in group) for status in ("doubtful", "checked"))
        hinted = sum(lowered(verdict) > 0 for verdict in group)
        print(f"{name}: of {len(group)}, {doubted} doubtful, {checked} checked, {hinted} with a hint against them")
        if name != "right":
            is_right = [True] * len(groups["right"]) + [False] * len(group)
            confidence = [verdict.confidence for verdict in (*groups["right"], *group)]
            print(f"  AUROC of the confidence: {roc_auc_score(is_right, confidence):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int)
    asyncio.run(main(parser.parse_args().limit))
