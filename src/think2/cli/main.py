"""The entry point: registers the commands, and turns every expected failure into one message and an exit code."""

import gc
import logging
import os
import re
import sys
from typing import Annotated

import typer

import think2
from think2.cli import ask, calibrate, chat, check, evaluate, export, mcp, report, rescore, review, serve, study
from think2.cli.output import WarningHandler, complain, discard
from think2.errors import Think2Error, UsageError

INTERRUPTED = 130
_RAY_ADDRESS = re.compile(r"auto|local|ray://.+|.+:\d{4,5}(?<!aime:2025)")

app = typer.Typer(
    help="Check a language model's answers, and measure how well the checks work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command("ask")(ask.ask)
app.command("chat")(chat.chat)
app.command("check")(check.check)
app.command("eval")(evaluate.evaluate)
app.command("report")(report.report)
app.command("rescore")(rescore.rescore)
app.command("export")(export.export)
app.command("calibrate")(calibrate.calibrate)
app.command("serve")(serve.serve)
app.command("review")(review.review)
app.command("mcp")(mcp.mcp)
app.add_typer(study.app, name="study")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"think2 {think2.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Turn a bare `--ray` into `--ray=local`, since Typer has no flags with an optional value."""
    following = [*arguments[1:], ""]
    return [
        "--ray=local" if argument == "--ray" and not _RAY_ADDRESS.fullmatch(after) else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


def _require_text(arguments: list[str]) -> None:
    """Bytes that are not text reach Python as lone surrogates. Only a path may hold them."""
    for argument in arguments:
        if (bad := re.search("[\udc80-\udcff]", argument)) and not os.path.lexists(argument):
            near = argument[max(0, bad.start() - 20) : bad.start()]
            raise UsageError(f"An argument is not UTF-8, after {near!r}. If it comes from a file, save that as UTF-8.")


def run(arguments: list[str]) -> int:
    log, handler = logging.getLogger("think2"), WarningHandler()
    log.addHandler(handler)
    try:
        _require_text(arguments)
        app(_with_ray_address(arguments), prog_name="think2")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            complain("Interrupted.")
        return ending.code if isinstance(ending.code, int) else 0
    except Think2Error as error:
        complain(f"Error: {error}")
        return error.exit_code
    except OSError as error:
        complain(f"Error: {error}")
        return 1
    finally:
        log.removeHandler(handler)
    return 0


def main() -> None:
    gc.set_threshold(20_000)  # most objects die with their item, so frequent searches for cycles find little
    # UTF-8 in pipes on every system, and no crash on a character that the terminal lacks.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    try:
        sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            complain(f"Error: {error}")
        code = code or 1
    if code == INTERRUPTED:
        # Do not wait for threads that are busy in torch or a sandbox. Child processes exit when this one does.
        os._exit(code)
    sys.exit(code)
