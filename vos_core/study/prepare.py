"""The jobs that come before training: generating or downloading data, checking it, and packing it."""

from vos_core.errors import InputError
from vos_core.files import atomic
from vos_core.study.context import Context
from vos_core.study.job import digest

DATA = "data"


def generate(context: Context) -> None:
    from vos_core.data.generate import generate

    if not (context.folder / DATA).exists():
        with atomic(context.folder / DATA) as scratch:
            generate(scratch, **context.settings)


def download(context: Context) -> None:
    from vos_core.data.download import fetch_archive

    if not (context.folder / DATA).exists():
        url = context.site.urls[context.job.name]
        sha256, downloads = context.settings.get("sha256"), context.results.parent / "downloads"
        if sha256 is None:  # nothing could tell another address's archive of the same name from this one
            downloads /= digest(url)[:8]
        with atomic(context.folder / DATA) as scratch:
            fetch_archive(url, sha256, downloads, scratch)


def check(context: Context) -> None:
    from vos_core.data.check import check_splits, shared_videos

    if "evaluated" in context.job.data:  # two data sets may well use one name for different videos
        pair = "the training data and the evaluated split"
        if faults := shared_videos(context.videos("train"), context.videos("evaluated"), pair, names_count=False):
            raise InputError(*faults)
        return
    places = [context.site.places[key] for key in context.job.data.values()]
    report = check_splits(places[0].located(context.results), list(context.job.data), context.threads)
    print(report.summary(), flush=True)
    if report.faults:
        raise InputError(*report.faults)


def pack(context: Context) -> None:
    from vos_core.data.footage import pack

    videos = context.videos("train")
    pack(
        videos,
        context.settings["resolution"],
        context.folder,
        budget_bytes=context.site.compute.store_gb * 1e9,
        workers=context.threads,
        progress=lambda done: context.progress(done, len(videos), "videos"),
    )
    context.notes |= {"videos": len(videos), "frames": sum(len(video.masks) for video in videos)}
