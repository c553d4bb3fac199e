"""Prints the versions of the packages named as arguments, and of Python."""

import platform
import sys
from importlib.metadata import version

packages = [f"{name} {version(name)}" for name in sys.argv[1:]]
sys.stdout.write(", ".join([*packages, f"Python {platform.python_version()}"]))
