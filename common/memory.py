"""Settings of the allocator and the garbage collector, for a process's entry point to apply."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def reuse_freed_memory(megabytes: int) -> None:
    """Have glibc keep this much freed memory, and not hand it back to the kernel.

    By default each batch's score matrices are mapped afresh, and their page faults cost more than the maths.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, megabytes * 2**20 // 2)
        libc.mallopt(M_TRIM_THRESHOLD, megabytes * 2**20)


def return_freed_memory() -> None:
    """Hand back the holes that loading leaves between what stays: a tenth of a large catalogue's memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_rarely() -> None:
    """At Python's own thresholds, reading a large JSON document spends most of its time in the collector."""
    gc.set_threshold(50_000, 20, 100)
