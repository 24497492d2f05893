"""The options that say what masks mean and how they are scored, for every command that reads them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from vos_core.errors import InputError
from vos_core.kinds import KINDS

if TYPE_CHECKING:
    from vos_core.component import Choice
    from vos_core.data.reading import Reading


_PROTOCOLS = ", ".join(KINDS["protocol"].built_in)
SplitOption = Annotated[str | None, typer.Option(help="The split of a data set's root.", show_default="val")]
ProtocolOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"{_PROTOCOLS}, or your own module:Class. youtube_vos is unconfirmed.",
        show_default="that of the recognised data set",
    ),
]
UnseenOption = Annotated[
    Path | None, typer.Option(help="For lvos and youtube_vos: a list of the videos whose categories are unseen.")
]
VoidOption = Annotated[Literal["background", "ignore"], typer.Option(help="How to treat pixels labelled 255.")]
_PANEL = "For masks that are refused as ambiguous"
Threshold = Annotated[
    int | None,
    typer.Option(
        min=1, max=255, help="For soft-edged binary masks: the least grey value of the object.", rich_help_panel=_PANEL
    ),
]
Background = Annotated[
    str | None,
    typer.Option(help='The background: "#rrggbb", a grey value, black, white or transparent.', rich_help_panel=_PANEL),
]
Value255 = Annotated[
    Literal["void", "object"] | None, typer.Option(help="What 255 (white) is.", rich_help_panel=_PANEL)
]
Palette = Annotated[
    Literal["indices", "colours"] | None,
    typer.Option(help="What tells the objects of a palette mask apart.", rich_help_panel=_PANEL),
]


def protocol_of(text: ProtocolOption) -> Choice | None:
    """A name, or a YAML mapping with a name and settings. A user's own module is looked for in the current folder."""
    if text is None or text in KINDS["protocol"].built_in:
        return text
    import yaml

    from vos_core.scoring.choice import checked_protocol
    from vos_core.study.sources import Sources

    try:
        choice = yaml.safe_load(text) if text.lstrip().startswith("{") else text
    except yaml.YAMLError as error:
        raise InputError(f"--protocol {text}: not YAML. Write it as {{name: 'module:Class', radius: 2}}.") from error
    sys.path.insert(0, str(Path.cwd()))
    return checked_protocol(choice, "--protocol", Sources(Path.cwd()))[0]


def reading_of(threshold: Threshold, background: Background, value_255: Value255, palette: Palette) -> Reading:
    from vos_core.data.reading import Reading, background_name

    try:
        colour = None if background is None else background_name(background)
    except ValueError as error:
        raise InputError(f"--background {background}: {error}.") from error
    return Reading(threshold=threshold, background=colour, value_255=value_255, palette=palette)
