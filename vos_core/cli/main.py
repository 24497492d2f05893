"""The `vos` command. Each command imports what it needs when it runs, so that `vos --help` stays instant."""

import sys

import typer

from vos_core.cli import check, run, score
from vos_core.errors import InputError

app = typer.Typer(
    help="Ablation studies for video object segmentation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (check.check, score.score, run.run, run.publish):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="vos")
    except InputError as error:
        sys.exit(error.report())
