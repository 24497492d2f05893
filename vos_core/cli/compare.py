"""`vos compare`: anyone's folders of masks -> a table with intervals."""

import glob
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vos_core.cli.imports import heavy_imports
from vos_core.cli.options import Workers
from vos_core.cli.reading import (
    Background,
    Palette,
    ProtocolOption,
    SplitOption,
    Threshold,
    UnseenOption,
    Value255,
    VoidOption,
    protocol_of,
    reading_of,
)
from vos_core.errors import InputError

if TYPE_CHECKING:
    from vos_core.reporting.bundles.comparing import MaskComparison

EXAMPLE = "base='runs/base-*' mine='runs/mine-*'"


def _style_option(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="How the table looks", **more)


def compare(
    masks: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=MASKS...",
            help=f"A row each, the baseline first: {EXAMPLE}. Each folder or zip of a name is one seed.",
        ),
    ],
    gt: Annotated[Path, typer.Option(help="The truth: a data set's root, or a folder or zip of masks.")],
    out: Annotated[Path, typer.Option(help="The folder for the table, its PDF, the report and a bundle.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows, unrounded, as JSON.")] = False,
    split: SplitOption = None,
    protocol: ProtocolOption = None,
    unseen: UnseenOption = None,
    void: VoidOption = "background",
    workers: Workers = None,
    title: Annotated[str | None, _style_option("The caption's first sentence.")] = None,
    caption: Annotated[str | None, _style_option("The whole caption.")] = None,
    label: Annotated[str | None, _style_option("The LaTeX label, which also names the macros.")] = None,
    measures: Annotated[str | None, _style_option("Those to show, as in J,F. The first is compared.")] = None,
    heading: Annotated[list[str] | None, _style_option("Another heading, as in 'G=J&F'. May be repeated.")] = None,
    digits: Annotated[int | None, _style_option("Decimals of a score.", show_default="1")] = None,
    latex: Annotated[bool, _style_option("Take the caption, headings and names as LaTeX.")] = False,
    style: Annotated[
        list[str] | None, _style_option("Any other table setting, as in span=page. May be repeated.")
    ] = None,
    threshold: Threshold = None,
    background: Background = None,
    value_255: Value255 = None,
    palette: Palette = None,
) -> None:
    """Compare anyone's masks, seeds included: a table with intervals, as LaTeX and PDF, and a report."""
    with heavy_imports():
        from vos_core.reporting.bundles.comparing import compare_masks
        from vos_core.reporting.bundles.output_folder import OutputFolder

    (folder := OutputFolder(out)).withdraw()
    flags = {
        "title": title,
        "caption": caption,
        "label": label,
        "measures": measures and [name.strip() for name in measures.split(",")],
        "headings": _pairs("--heading", heading, "G=J&F") or None,
        "digits": digits,
        "latex": latex or None,
    }
    comparison = compare_masks(
        masks_by_name(masks),
        gt,
        folder,
        split=split,
        protocol=protocol_of(protocol),
        unseen=unseen,
        void=void,
        workers=workers,
        table=_table_settings(flags, style),
        **reading_of(threshold, background, value_255, palette).model_dump(),
    )
    _show(comparison, out, as_json)


def masks_by_name(arguments: list[str]) -> dict[str, list[str]]:
    """Paths without a name, as a shell leaves them of a pattern, go with the name before them."""
    masks: dict[str, list[str]] = {}
    name = None
    for argument in arguments:
        if "=" in argument and not _matches(argument):  # a name may hold `=`, as in k=5, and so may a path
            splits = [(argument[:at], argument[at + 1 :]) for at, letter in enumerate(argument) if letter == "="]
            name, argument = next((split for split in splits if _matches(split[1])), splits[0])
        if not name:
            raise InputError(f"{argument} has no name. Name each row, the baseline first: {EXAMPLE}")
        masks.setdefault(name, []).extend([argument] if argument else [])
    return masks


def _matches(text: str) -> bool:
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    return bool(text) and (path.exists() or bool(glob.glob(str(path))))  # noqa: PTH207 (it may be absolute)


def _pairs(flag: str, arguments: list[str] | None, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for argument in arguments or ():
        name, equals, value = argument.partition("=")
        if not equals or name in pairs:
            raise InputError(f"{flag} {argument}: expected each name once, with its value, as in '{example}'.")
        pairs[name] = value
    return pairs


def _table_settings(flags: dict[str, Any], style: list[str] | None) -> dict[str, Any]:
    from vos_core.study.loading import parse_override

    settings = {name: value for name, value in flags.items() if value is not None}
    for name, value in _pairs("--style", style, "span=page").items():
        if name in settings:
            raise InputError(f"--style {name}={value}: another flag sets that too. Keep one.")
        settings |= parse_override(f"{name}={value}")
    return settings


def _show(comparison: MaskComparison, out: Path, as_json: bool) -> None:
    from rich.console import Console

    from vos_core.planning.terminal.markdown import print_table
    from vos_core.reporting.bundles.comparing import BUNDLE, PDF, REPORT, STEM

    stream = sys.stderr if as_json else sys.stdout
    print(*comparison.read, "", sep="\n", file=stream)
    for variant in comparison.variants:  # a pattern may match more than was meant
        print(f"{variant.name}: {', '.join(map(str, variant.folders.values()))}", file=stream)
    print_table(Console(file=stream, markup=False, highlight=False), out / f"{STEM}.md")
    beside = [f"{STEM}.md", f"{STEM}.csv", *([PDF] if (out / PDF).exists() else []), BUNDLE]
    print(f"\nReport: {out / REPORT}\nTable: {out / STEM}.tex, and beside it {', '.join(beside)}", file=stream)
    if as_json:
        print(json.dumps({"protocol": comparison.protocol, "rows": comparison.rows}))
