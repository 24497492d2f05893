"""How many workers to start when the caller does not say."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which under SLURM or `taskset` are fewer than the machine has."""
    return os.process_cpu_count() or 1
