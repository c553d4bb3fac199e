"""Makes a confined process look like one that was started in a virtual environment."""

from __future__ import annotations

import os
import pwd
import resource
import site
import sys

CHANNEL = 3
# From workers/stdio/stdio-worker.ts. No policy can set a variable of this name.
STDIO_COMMAND = "box/stdio"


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
    """Executes the command, a JSON list. The working directory has the most free space."""
    import json

    for name in ("HOME", "TMPDIR"):
        os.environ[name] = os.path.abspath(name.lower())
        os.mkdir(os.environ[name])
    os.set_inheritable(CHANNEL, True)
    os.set_blocking(CHANNEL, True)
    arguments = json.loads(command)
    os.execvp(arguments[0], arguments)


def run_stdio_server(described: str, own_path: str) -> None:
    """Becomes an MCP server, which reads the channel as its stdin and answers on its stdout."""
    import json
    import signal

    server = json.loads(described)
    app = os.environ.get("MCP_BOX_APP", "")
    command = [word.replace("$MCP_BOX_APP", app) for word in server["command"]]
    # Clients' settings often set a PATH of their own machine, which must not hide the server.
    if (path := os.environ["PATH"]) != own_path:
        os.environ["PATH"] = ":".join([own_path.partition(":")[0], path, own_path])
    if server["hidden"]:
        _hide(server["hidden"])
    os.dup2(CHANNEL, 0)
    os.close(CHANNEL)
    os.set_blocking(0, True)
    # Python ignores these, which the program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Only the runner can raise its limit for each new thread's stack. Another program gets the room
    # for all stacks from the start, usually 512 MiB.
    _, with_stacks = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (with_stacks, with_stacks))
    try:
        os.execvp(command[0], command + server["args"])
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")


def _hide(commands: list[str]) -> None:
    import shutil
    import tempfile

    directory = tempfile.mkdtemp(prefix="hidden-")
    for command in commands:
        os.symlink(shutil.which("false") or "/bin/false", os.path.join(directory, command))
    os.environ["PATH"] = f"{directory}:{os.environ['PATH']}"
