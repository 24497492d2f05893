"""J and F on held-out train videos during training. It joins inference to scoring, and never affects the weights."""

import tempfile
from pathlib import Path
from typing import Any

from vos_core.data.video import Video
from vos_core.study.context import Context
from vos_core.study.recipe import Infer

RULES = Infer(feedback="soft", background="const", normalisation="none", memory_every=0, memory_cap=1)


def watch(context: Context, model: Any, videos: list[Video]) -> dict[str, float]:
    from vos_core.models.runtime import Runtime
    from vos_core.propagation.inference import segment_video
    from vos_core.propagation.tracker import Tracker
    from vos_core.scoring.evaluate import score_videos

    videos = [video for video in videos if len(video.masks) > 2]  # the first and last frame are never scored
    if not videos:
        return {}
    runtime = Runtime(**context.settings["numerics"])
    with tempfile.TemporaryDirectory() as scratch:
        for video in videos:
            segment_video(Tracker(model, RULES, runtime, context.site.compute.chunk), video, Path(scratch, video.name))
        scores = score_videos(videos, Path(scratch), context.threads).as_dict()
    return {"J": scores["J"], "F": scores["F"]}
