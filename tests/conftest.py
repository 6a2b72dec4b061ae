import functools
import gc
import importlib.util
import io
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main
from hypothesis import settings

from tests.scripted import Scripted

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# A background job starts with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The cycle collector would otherwise walk every imported module again and again.
gc.set_threshold(50_000)

SHARED_DIR = os.environ.get("THINK2_SHARED_DIR")
EVERYTHING = bool(os.environ.get("THINK2_TEST_EVERYTHING"))


def has_sandbox():
    from think2.answers.sandbox import find_sandbox
    from think2.errors import SandboxError

    try:
        find_sandbox()
    except SandboxError:
        return False
    return True


NEEDS = {
    "shared": (lambda: SHARED_DIR and Path(SHARED_DIR).is_dir(), "THINK2_SHARED_DIR does not name the benchmark data"),
    "sandbox": (has_sandbox, "no sandbox for model-written code (install bubblewrap)"),
    "llama-server": (lambda: shutil.which("llama-server"), "llama-server is not on PATH"),
    "transformers": (lambda: importlib.util.find_spec("transformers"), "the transformers extra is not installed"),
    "ray": (lambda: importlib.util.find_spec("ray"), "the ray extra is not installed"),
    "browser": (
        lambda: shutil.which("chromium") and importlib.util.find_spec("playwright"),
        "chromium or playwright is not installed",
    ),
}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """None for one file. Otherwise one more than the cores, since some tests mostly wait."""
    paths = {Path(argument.partition("::")[0]) for argument in config.args}
    return 0 if len(paths) == 1 and paths.pop().is_file() else min((os.cpu_count() or 1) + 1, 8)


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        present, reason = NEEDS[marker.args[0]]
        if not present():
            (pytest.fail if EVERYTHING else pytest.skip)(reason)


@pytest.fixture
def shared_dir():
    """For tests marked `needs("shared")`."""
    return Path(SHARED_DIR)


@pytest.fixture(autouse=True)
def no_user_settings(monkeypatch, tmp_path):
    """Keep the developer's own models, keys and config file out of the tests."""
    for name in list(os.environ):
        if name.startswith(("THINK2_", "OPENAI_", "OTEL_")) and name not in ("THINK2_CACHE_DIR", "THINK2_THREADS"):
            monkeypatch.delenv(name)
    config = tmp_path / ".empty-config.toml"
    config.touch()
    monkeypatch.setenv("THINK2_CONFIG", str(config))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("think2.models.server.FIRST_BACKOFF", 0.001)
    scripted = Scripted()
    yield scripted
    scripted.stop()


# Typer builds all the commands anew at each call, which takes longer than most of them.
built_once = functools.cache(typer.main.get_command)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, and gives its exit code and both outputs."""
    from think2.cli.main import run

    monkeypatch.setattr(typer.main, "get_command", built_once)

    def invoke(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return invoke


@pytest.fixture
def quick_fit(monkeypatch):
    """Fits on few orders of the attempts, in two folds. `tests/evaluation/fitting` tests the fit in full."""
    monkeypatch.setattr("think2.evaluation.fitting.calibration._FOLDS", 2)
    monkeypatch.setattr("think2.evaluation.fitting.ladder._STEPS", 300)


@pytest.fixture(scope="module")
def chromium():
    """One a module: while Playwright is running, its event loop would keep other tests from starting theirs."""
    from playwright.sync_api import sync_playwright

    # The address bar's popups cost each window over a second of CPU. This list replaces Playwright's, so it also names
    # the features that would use the network, or hold back a page's first frame.
    off = (
        "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,HttpsUpgrades,LensOverlay,MediaRouter,"
        "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[off])
        yield browser
        browser.close()
