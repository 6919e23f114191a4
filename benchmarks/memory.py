"""Apart from `common`, so that a process being measured imports nothing more."""

from pathlib import Path


def peak_memory():
    """Of this process, in bytes. Linux only."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
