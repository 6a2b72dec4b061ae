"""`think2 check` on a labelled log of RAGTruth's answers to questions, with no model call, through the command.

    THINK2_SHARED_DIR=... python -m benchmarks.logs

The sources are split in two. A profile is fitted on one half, and both verdicts are scored on the other. The built-in
weights of the sources monitor were fitted on RAGTruth, so this tests the command and the profile, not that monitor.
"""

import gzip
import io
import json
import os
import tempfile
import zlib
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np

from think2.cli.main import run
from think2.evaluation.fitting.figures import calibration_error, reliability


def command(line):
    with redirect_stdout(io.StringIO()) as out:
        if code := run(line.split()):
            raise SystemExit(code)
    return out.getvalue().splitlines()


def write_logs(recording):
    with gzip.open(recording) as rows, Path("0.jsonl").open("w") as first, Path("1.jsonl").open("w") as second:
        for row in map(json.loads, rows):
            logged = {"id": row["id"], "question": row["question"], "context": row["meta"]["document"]}
            logged |= {"answer": row["responses"][0], "label": row["publisher_correct"][0]}
            print(json.dumps(logged), file=(first, second)[zlib.crc32(row["item"].encode()) % 2])


def score(name, flags):
    report = json.loads(command(f"check 1.jsonl --out scored --max-calls 0 --json {flags}")[0])
    rows = [json.loads(line) for line in command("export scored")]
    confidence = np.array([0.5 if row["confidence"] is None else row["confidence"] for row in rows])
    error = calibration_error(reliability(confidence, np.array([row["label"] for row in rows], float)))
    right, doubtful = {row["text"] for row in rows if row["label"]}, report["detection"][0]
    chosen = [
        json.loads(line)["completion"][0]["content"]
        for line in command("export scored --format sft --by verdict --min-confidence 0.9")
    ]
    pairs = [json.loads(line) for line in command("export scored --format dpo --by verdict --min-confidence 0.9")]
    sides = [[pair[side][0]["content"] in right for side in ("chosen", "rejected")] for pair in pairs]
    print(
        f"{name}: {report['labelled_wrong']} of {len(rows)} wrong; doubtful has precision "
        f"{doubtful['precision']['value']:.0%} and recall {doubtful['recall']['value']:.0%}; "
        f"AUROC {report['auroc']:.2f}; calibration error {error:.3f}; "
        f"sft rows right {sum(text in right for text in chosen)} of {len(chosen)}; "
        f"of {len(sides)} dpo pairs, {sides.count([True, False])} in order and {sides.count([False, True])} reversed"
    )


def main():
    recording = Path(os.environ["THINK2_SHARED_DIR"]).resolve() / "recorded" / "grounded_ragtruth_qa.jsonl.gz"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_logs(recording)
        command("check 0.jsonl --out fitted --max-calls 0")
        command("calibrate fitted --out profile.json")
        score("built in", "")
        score("with the profile", "--profile profile.json")


if __name__ == "__main__":
    main()
