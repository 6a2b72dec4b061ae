"""The `python` and `sh` examples in the docs, run in order against a scripted model."""

import json
import random
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from think2.reasoning.monitors import built_in_names
from think2.reasoning.prompts import Prompts
from think2.settings import load_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUN_HERE = (
    "asking",
    "evaluation",
    "calibration",
    "extending",
    "guides/logs",
    "guides/compare",
    "guides/thinking-bill",
    "guides/paper",
)
SIMPLE_COMMAND = re.compile(r"think2 (?P<arguments>[^|&;<>$`*~]+)(?:> (?P<output>[\w./-]+))?")


def blocks(page):
    return re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"))


def run_apart(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr


def run_shell(code, cli):
    """Runs think2 in this process, which has its imports already. A block that needs a real shell gets one."""
    lines = [SIMPLE_COMMAND.fullmatch(line) for line in code.replace("\\\n", "").splitlines()]
    if not all(lines):
        run_apart("sh", "-ec", code)
        return
    for line in lines:
        result = cli(*shlex.split(line["arguments"], comments=True))
        assert result.code == 0, result.err
        assert "Traceback" not in result.err
        if line["output"]:
            Path(line["output"]).write_text(result.out, encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.usefixtures("quick_fit")
@pytest.mark.parametrize("name", RUN_HERE)
def test_the_examples_run(name, cli, server, tmp_path, monkeypatch):
    server.script(lambda body: f"That was {len(str(body['messages']))} letters. The final answer is 42.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THINK2_BASE_URL", server.url)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
    for language, filename, code in blocks(ROOT / "docs" / f"{name}.md"):
        if filename:
            Path(filename).write_text(code)
        elif language == "sh":
            run_shell(code, cli)
        elif language == "python":
            run_apart(sys.executable, "-W", "error", "-c", code)
    assert server.requests


def test_the_examples_of_grading_hold():
    exec(blocks(ROOT / "docs/answers.md")[0][2], {})


def test_the_toml_examples_load(tmp_path):
    def saved(page):
        for number, (kind, _, code) in enumerate(blocks(ROOT / "docs" / f"{page}.md")):
            if kind == "toml":
                (path := tmp_path / f"{page}-{number}").write_text(code)
                yield path

    rows, models = (load_settings({}, path) for path in saved("models"))
    assert rows.override({"base_url": "http://gpu-box:8080"}).endpoint().provider == {"like": "ollama"}
    assert models.endpoint().name == "Qwen/Qwen3-8B"
    assert Prompts(next(saved("asking"))).overridden


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_use_real_flags(page, cli):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for line in re.findall(
        r"(?m)^(?:\S+=\S+ )*(?:think2|scripts/run) ([a-z]+ .*)$", "".join(b[2] for b in blocks(page))
    ):
        words = shlex.split(line.removesuffix("\\"), comments=True)
        result = cli(*words[: 2 if words[0] == "study" else 1], "--help")
        assert result.code == 0, line
        assert all(word.partition("=")[0] in result.out for word in words if word.startswith("--")), line


@pytest.mark.usefixtures("quick_fit")
@pytest.mark.parametrize("hedges_when_right", [False, True])
def test_calibrate_fits_the_weight_of_the_example_monitor(cli, server, tmp_path, hedges_when_right):
    def reply(body):
        first, draw = int(re.search(r"(\d+) \+", str(body["messages"]))[1]), random.Random(str(body))
        is_right = draw.random() < 0.6
        word = "probably" if is_right == hedges_when_right else "certainly"
        return f"It is {word} so. The final answer is {first + 1000 if is_right else draw.randrange(5000, 9000)}."

    server.script(reply)
    plugin, data, out = tmp_path / "hedging.py", tmp_path / "sums.csv", tmp_path / "p.json"
    plugin.write_text(next(code for _, name, code in blocks(ROOT / "docs/extending.md") if name == plugin.name))
    data.write_text(
        "question,answer\n" + "".join(f"How many is {n} + 1000 pens less none?,{n + 1000}\n" for n in range(24))
    )
    assert cli("calibrate", data, "--samples", 2, "--plugin", plugin, "--out", out, *server.flags).code == 0
    weight = json.loads(out.read_text())["policy"]["weights"]["vote"]["monitor:hedging"]
    assert weight < 0 if hedges_when_right else weight > 1


def test_the_detector_of_the_guide_fits_the_protocol(monkeypatch, capsys):
    """The classifier is a stand-in, since the real one is a large download."""

    def classify(pairs):
        return [{"label": "contradiction" if "can be" in pairs[0]["text_pair"] else "entailment", "score": 0.99}]

    (_, _, plugin), (_, _, use), (_, _, shown) = blocks(ROOT / "docs/guides/detector.md")
    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(pipeline=lambda *_, **__: classify))
    monkeypatch.setitem(sys.modules, "entailment", ModuleType("entailment"))
    exec(plugin, vars(sys.modules["entailment"]))
    exec(use, {})
    assert capsys.readouterr().out == shown


def test_every_built_in_monitor_is_in_the_manual():
    table = (ROOT / "docs/auto.md").read_text().partition("| Monitor |")[2].partition("\n\n")[0]
    assert [name for name in built_in_names() if f"`{name}`" not in table] == []
