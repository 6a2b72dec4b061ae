"""`think2 study`"""

import io
import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from think2.cli.flags import CONCURRENCY, MODEL, Flags, flag, with_flags
from think2.cli.output import complain, print_json, printable
from think2.errors import RunError, UsageError

if TYPE_CHECKING:
    from think2.study.model_rater import RatingProgress

app = typer.Typer(
    help="A blinded study of a run's traces, rated by people or by a model.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="STUDY", help="The folder of a study.", show_default=False)]

_DESIGN: Flags = {
    "strategy": flag(str, "--strategy", "-s", metavar="NAME", help="What to study. Default: brown, auto or the last."),
    "baselines": flag(list[str], "--baseline", metavar="NAME", help="Repeatable. Default: the others, but not dual."),
    "tasks": flag(list[str], "--task", metavar="NAME", help="Repeatable. Default: all of the run's."),
    "pairs": flag(int, "--pairs", metavar="N", help="How many pairs to draw. Default: 100."),
    "per_rater": flag(int, "--per-rater", metavar="N", help="Pairs for each rater. Default: 10."),
    "overlap": flag(float, "--overlap", metavar="SHARE", help="The share of pairs that two raters get. Default: 0.2."),
    "oversample": flag(float, "--oversample", metavar="SHARE", help="Draw this share with an error or a revision."),
    "neutral_headings": flag(bool, "--neutral-headings", help="Take out Planning, Monitoring and the like."),
    "all_attempts": flag(bool, "--all-attempts", help="Show earlier attempts too. This unblinds auto and vote."),
    "reference": flag(bool, "--reference/--no-reference", help="Show the reference answer. Default: yes."),
    "thinking": flag(bool, "--thinking/--no-thinking", help="Show the model's thinking. Default: yes."),
    "seed": flag(int, "--seed", metavar="N", help="The same seed draws the same pairs. Default: 0."),
}  # fmt: skip
_RATER: Flags = {
    "max_tokens": flag(int, "--max-tokens", metavar="N", help="The longest reply. Default: 256, or 4,096 if thinking."),
    "thinking": flag(bool, "--thinking/--no-thinking", help="Let a reasoning model think first. Default: no."),
} | {name: each for name, each in (CONCURRENCY | MODEL).items() if name not in ("escalate_to", "unsafe_code")}
_LOG_SECONDS = 10


@app.command()
@with_flags(options=_DESIGN)
def create(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder made by think2 eval.", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="STUDY", help="A new folder for the study.", show_default=False)],
    *,
    options: Flags,
) -> None:
    """Draw pairs of traces from a run: one strategy against each baseline, on the same question."""
    from think2.evaluation.report.wording import counted, listed
    from think2.study import briefing
    from think2.study.creating import create_study

    design, pairs = create_study(run, out, **options)
    wanted = [pair.wanted for pair in pairs]
    raters = max(math.ceil(sum(wanted) / design.per_rater), *wanted)
    arms = f"{design.strategy} against {listed(design.baselines)}, on {listed(design.tasks)}"
    print(printable(f"{counted(len(pairs), 'pair')}: {arms}."))
    print(f"That is {counted(sum(wanted), 'rating')}, which takes {counted(raters, 'rater')}.")
    for warning in design.warnings:
        complain(f"Warning: {warning}")
    complain(f"Edit {out / briefing.FILE}, to which raters consent. Then: think2 study serve {out}")


@app.command()
def serve(
    folder: Folder,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free port.")] = 8200,
) -> None:
    """Serve the study, and print a link for raters and one for you. The links survive a restart."""
    from think2.study.store import opened
    from think2.study.web import serving

    def announce(invitation: str, researcher: str) -> None:
        print(f"For raters:    {invitation}\nFor you alone: {researcher}", flush=True)
        if host in ("127.0.0.1", "localhost", "::1"):
            complain("Only this machine can open these. For raters elsewhere, add --host 0.0.0.0. Ctrl-C stops.")
        else:
            complain("This is plain HTTP. Outside a network that you trust, put an HTTPS proxy in front. Ctrl-C stops.")

    with opened(folder, writes=True) as study:
        serving.serve(study, host, port, announce)


@app.command()
@with_flags(settings=_RATER)
def rate(
    folder: Folder,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Rate only the first N pairs.")] = None,
    *,
    settings: Flags,
) -> None:
    """Have a model rate the pairs, in both side orders. The same command again resumes."""
    from think2.client import loop
    from think2.client.blocking import Client
    from think2.client.jobs import SERVER_CONCURRENCY
    from think2.study.model_rater import ModelRater
    from think2.study.store import opened

    shown = time.monotonic()

    def show(progress: "RatingProgress") -> None:
        nonlocal shown
        if time.monotonic() - shown > _LOG_SECONDS:
            shown = time.monotonic()
            complain(f"{progress.done:,}/{progress.total:,} pairs · {progress.tokens:,} tokens")

    with opened(folder, writes=True) as study, Client(**settings) as client:
        setup = client.asynchronous.setup
        chosen, prices = setup.settings, setup.prices.get(0)
        rater = ModelRater(study, setup.models[0], prices, max_tokens=chosen.max_tokens, thinking=bool(chosen.thinking))
        concurrency = chosen.concurrency or SERVER_CONCURRENCY * len(chosen.endpoint().urls) or 1
        done = loop.run(rater.run(limit, concurrency, show))
    print(printable(f"{done.done:,} of {done.total:,} pairs are model-labelled by {done.model}."))
    cost = f", costing {done.cost:.4f}" if prices else ""
    complain(f"This took {done.calls:,} calls and {done.tokens:,} tokens{cost}. Next: think2 study report {folder}")
    if done.done < done.total:
        raise RunError(
            f"Not rated: {done.too_long:,} too long for the model's context, {done.unreadable:,} with no readable "
            "answer. Run this again with a larger --context or --max-tokens, or with another model."
        )


@app.command()
def report(
    folder: Folder,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page, with plots.")] = None,
) -> None:
    """Show win rates, error rates and the self-correction funnel, with checks on the ratings."""
    from rich.console import Console

    from think2.study.analysis import analyse, print_results, write_html
    from think2.study.store import opened

    with opened(folder) as study:
        results = analyse(study)
    if html:
        write_html(results, html)
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        print_results(results, Console())
    if html:
        complain(f"Wrote {html}.")


@app.command()
def export(
    folder: Folder,
    file_format: Annotated[str, typer.Option("--format", metavar="jsonl|csv", help="The format to write.")] = "jsonl",
    traces: Annotated[bool, typer.Option("--traces", help="Add the text that was rated to the JSONL.")] = False,
) -> None:
    """Write the ratings to standard output, one row each."""
    from think2.study.export import rows, write_csv
    from think2.study.store import opened

    if file_format not in ("jsonl", "csv"):
        raise UsageError(f"Unknown format {file_format!r}. Choose jsonl or csv.")
    if traces and file_format != "jsonl":
        raise UsageError("Traces do not fit a CSV cell. Use --traces with --format jsonl.")
    with opened(folder) as study:
        if file_format == "jsonl":
            for row in rows(study, traces=traces):
                print_json(row, one_line=True)
            return
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(newline="")
        write_csv(rows(study), sys.stdout)


@app.command()
def withdraw(
    folder: Folder,
    code: Annotated[
        str, typer.Argument(metavar="CODE", help="Their completion or withdrawal code.", show_default=False)
    ],
) -> None:
    """Delete a rater and their ratings, if they ask to withdraw after leaving the page."""
    from think2.evaluation.report.wording import counted
    from think2.study import assignments
    from think2.study.store import opened

    with opened(folder, writes=True) as study:
        deleted = assignments.withdraw(study, code=code)
    if deleted is None:
        raise UsageError(f"No rater has the code {code!r}. Your progress page lists the completion codes.")
    print(f"Deleted the rater and {counted(deleted, 'rating')}.")
