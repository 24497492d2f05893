"""`vos unpack`: SA-V's training set as folders of frames and masks."""

from pathlib import Path
from typing import Annotated

import typer

from vos_core.cli.options import Workers
from vos_core.errors import InputError
from vos_core.plurals import counted


def unpack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="sav_train, with its mp4 and JSON files.")],
    out: Annotated[Path | None, typer.Option(help="Where the two folders go.", show_default="DIR")] = None,
    workers: Workers = None,
) -> None:
    """Decode the annotated frames and manual masklets of SA-V's training set. It resumes where it stopped."""
    from concurrent.futures import ProcessPoolExecutor

    from rich.progress import track

    from vos_core.data.benchmarks import sav_release
    from vos_core.data.cores import usable_cores
    from vos_core.data.masklets import masklet_files, unpack_video

    if (release := sav_release(folder)) is None:
        raise InputError(f"{folder}: holds no sav_<number>_manual.json. Give the folder of SA-V's training set.")
    files, faults, out = masklet_files(release), list[str](), out or release
    pool = ProcessPoolExecutor(min(workers or usable_cores(), len(files)))
    try:
        for video in track([pool.submit(unpack_video, file, out) for file in files], "Unpacking"):
            try:
                video.result()
            except InputError as error:
                faults += error.faults
    finally:
        pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for thousands of videos
    if faults:
        raise InputError(*faults)
    print(f"{out}: holds the frames and masks of {counted(len(files), 'video')}.")
