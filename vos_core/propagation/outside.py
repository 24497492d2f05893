"""The inference job of an outside tracker. It sees the frames and the given masks, as our methods do, and no more."""

from vos_core.component import instantiate
from vos_core.jobs.context import Context
from vos_core.models.hardware import find_device
from vos_core.propagation.videos import alone, segment_split
from vos_core.runtime.devices import describe


def run(context: Context) -> None:
    tracker, options = context.settings["tracker"], context.settings["options"]
    segment_split(context, lambda *_: alone(instantiate(tracker, options).step))
    context.notes["device"] = describe(find_device())
