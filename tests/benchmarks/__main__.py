"""Prints each measurement against its target. A section is a function that yields rows."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from . import kernel, lab, live, models, training, words
from .report import HEADER

SECTIONS = {
    "picture": lab.first_picture,
    "interaction": lab.interaction,
    "memory": kernel.memory,
    "comparing": kernel.comparing,
    "scaling": kernel.scaling,
    "live": live.capture,
    "watching": training.watching,
    "sentence": words.new_sentence,
}


def main():
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--models", nargs="*", choices=models.NAMES, default=models.NAMES)
    parser.add_argument("--moe", type=Path, help="an ONNX mixture of experts (default: generated)")
    parser.add_argument("--peers", help="a Python with Netron and Model Explorer (default: none)")
    parser.add_argument("--live-peers", help="a Python with the viewers of live PyTorch modules")
    parser.add_argument("--repeats", type=int, default=3, help="runs of GraphView (default: 3)")
    parser.add_argument("--pictures", type=int, default=7, help="first pictures (default: 7)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        options.samples = [models.sample(n, options.folder, options.moe) for n in options.models]
        print(HEADER)
        for section in options.only:
            for row in SECTIONS[section](options):
                print(row, flush=True)
    print(
        f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    main()
