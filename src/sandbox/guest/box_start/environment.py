"""Makes a confined process look like one that was started in a virtual environment."""

from __future__ import annotations

import os
import pwd
import site
import sys

CHANNEL = 3


def name_user() -> None:
    try:
        os.environ["USER"] = os.environ["LOGNAME"] = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return  # A container may run under an id that has no account.


def enter_venv(venv: str) -> None:
    """Does what starting the environment's own Python would have done.

    The supervisor cannot start as that one: packages put files beside it that steer its start-up.
    """
    sys.executable = os.path.join(venv, "bin", "python")
    sys.prefix = sys.exec_prefix = venv
    site.main()


def run_build(command: str) -> None:
    """Becomes the command, which is a JSON list. The working directory is its largest space."""
    import json

    for name in ("HOME", "TMPDIR"):
        os.environ[name] = os.path.abspath(name.lower())
        os.mkdir(os.environ[name])
    os.set_inheritable(CHANNEL, True)
    os.set_blocking(CHANNEL, True)
    arguments = json.loads(command)
    os.execvp(arguments[0], arguments)
