"""The caps that every sandbox enforces."""

from dataclasses import dataclass

MIB = 2**20


@dataclass(frozen=True)
class Limits:
    """The caps on one run. CPU time and memory are per process; `processes` counts threads too.

    In a container, memory is per run. `disk_bytes` is split between `/tmp` and `/dev/shm`, the only writable folders;
    with no sandbox it is per file. MBPP's slowest reference solution takes about 5 seconds of CPU.
    """

    cpu_seconds: int = 20
    wall_seconds: float = 120
    memory_bytes: int = 1024 * MIB
    processes: int = 16
    disk_bytes: int = 32 * MIB
    output_bytes: int = 8 * MIB
