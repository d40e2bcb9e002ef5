"""Runs the README's Colab line in this environment, and fails if it moves an installed package.

The argument is the folder that holds the wheel.
"""

import os
import subprocess
import sys
from pathlib import Path

README = Path(__file__).parents[2] / "README.md"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_PROGRESS_BAR": "off",
}


def shell(command):
    return subprocess.check_output(command, shell=True, cwd=sys.argv[1], env=ENVIRONMENT, text=True)


def installed():
    return set(shell("pip list --format=freeze").split())


(line,) = (line for line in README.read_text("utf-8").splitlines() if line.startswith("!pip "))
before = installed()
shell(line.removeprefix("!"))
after = installed()
if before - after:
    sys.exit(f"The Colab line replaced {', '.join(sorted(before - after))}.")
print(f"Python {sys.version.split()[0]}: kept {len(before)} packages, and added")
print(*sorted(after - before))
