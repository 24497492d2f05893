"""`vos init`: a study folder, for an installed package."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from vos_core.errors import InputError

PARTS = ("Snakefile", "config.yaml", "workflow", "profiles", "examples")


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or existing folder.")]) -> None:
    """Make a study folder, in which `snakemake --cores 8 tables` runs the demo."""
    package = Path(__file__).resolve().parents[1]
    template = package / "template" if (package / "template").is_dir() else package.parent  # a wheel, or a checkout
    if taken := [folder / part for part in PARTS if (folder / part).exists()]:
        raise InputError(*(f"{path} exists already, and is left as it is. Choose another folder." for path in taken))
    folder.mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        (shutil.copytree if (template / part).is_dir() else shutil.copyfile)(template / part, folder / part)
    print(f"Made {folder}. In it, edit config.yaml and run: snakemake --cores 8 tables")
