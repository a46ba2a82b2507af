"""How many cores this process can use: its CPU affinity, capped by the CPU quotas of its cgroups."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# By the type of the file system (cgroup v1, v2), the files that hold a quota and then its period.
QUOTA_FILES = {"cgroup": ("cpu.cfs_quota_us", "cpu.cfs_period_us"), "cgroup2": ("cpu.max",)}


def _lines(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).splitlines()


def _cpu_cgroups(root: Path) -> Iterator[tuple[str, Path]]:
    """The file system type and folder of this process's CPU cgroup, and of each ancestor that is mounted."""
    own: dict[str, PurePosixPath] = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        mount, _, file_system = line.partition(" - ")
        # A container may have only its own part of the hierarchy mounted.
        top, mount_point = mount.split()[3:5]
        kind = file_system.partition(" ")[0]
        if kind in own and own[kind].is_relative_to(top):
            below = own[kind].relative_to(top)
            for group in (below, *below.parents):
                yield kind, root / mount_point.lstrip("/") / group


def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota in cores, rounded up, such as Docker's `--cpus` or systemd's `CPUQuota`."""
    quotas = []
    with suppress(OSError):  # a system without cgroups
        for kind, folder in _cpu_cgroups(root):
            with suppress(OSError, ValueError):  # no CPU controller here, or v2's "max"
                words = b" ".join((folder / name).read_bytes() for name in QUOTA_FILES[kind]).split()
                quota, period = map(int, words)
                if quota > 0:  # v1 writes -1 for none
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)
