"""The one exception that means "your input is wrong", as opposed to "our code is"."""


class InputError(Exception):
    """Faults in what the user gave. Each names the file or setting, the cause and the fix; none needs a traceback."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)
