"""The one exception that means "your input is wrong", as opposed to "our code is"."""

from collections.abc import Callable, Iterable


class InputError(Exception):
    """Faults in what the user gave. Each names the file or setting, the cause and the fix; none needs a traceback."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)

    def report(self) -> str:
        return "\n".join(f"error: {fault}" for fault in self.faults)


def collect[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but reports the faults of all items at once."""
    results = []
    faults: list[str] = []
    for item in items:
        try:
            results.append(function(item))
        except InputError as error:
            faults.extend(error.faults)
    if faults:
        raise InputError(*dict.fromkeys(faults))
    return results
