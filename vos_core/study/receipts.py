"""Each view leaves a receipt: which description its outputs show. That is how outdated ones are known."""

import shutil
from pathlib import Path

from vos_core.files import read_json, write_json

VIEWS = "views"
OUTDATED = "outdated"
PARTIAL = "partial"


def write_receipt(view_file: Path) -> None:
    """Say which description the outputs now show."""
    write_json(receipt_of(view_file), {"from": view_file.name, "outputs": read_json(view_file)["outputs"]})


def withdraw_outdated(results: Path, current: list[str]) -> None:
    """Move aside the outputs that the present plan would not write, so that none is taken for its result."""
    shutil.rmtree(results / PARTIAL, ignore_errors=True)
    for receipt in results.glob(f"{VIEWS}/*/receipt.json"):
        written = read_json(receipt)
        if receipt.with_name(written["from"]).relative_to(results).as_posix() not in current:
            for output in written["outputs"]:
                if (results / output).exists():
                    (results / OUTDATED / output).parent.mkdir(parents=True, exist_ok=True)
                    (results / output).replace(results / OUTDATED / output)
            receipt.unlink()


def receipt_of(view_file: Path) -> Path:
    return view_file.with_name("receipt.json")
