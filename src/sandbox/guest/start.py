"""The first code in a worker: confines it, then hands over to the runner.

Run as `python -I -S start.py NAME=VALUE...`, so that neither the working directory nor the
interpreter's own site-packages is on the path.
"""

import os
import resource
import sys
import time

OPEN_FILES = 1024
THREADS_WITHOUT_A_LIMIT = 64
# Node 24 maps 512 MiB for the code of each JavaScript thread, and touches little of it. The rlimit
# counts all of that, so the supervisor enforces Node's memory limit instead.
NODE_RESERVE = 16 * (512 << 20)


def main() -> None:
    sys.path.append(os.path.dirname(os.path.abspath(__file__)))
    from box_start import environment, supervisor
    from box_start.limits import limit_memory, lower

    options = dict(argument.split("=", 1) for argument in sys.argv[1:])
    del sys.argv[1:]
    memory = int(options["memory"])
    processes = int(options.get("processes", THREADS_WITHOUT_A_LIMIT))
    is_node = "MCP_BOX_NODE" in os.environ

    # Only a guest in namespaces of its own is given a proxy port.
    if "proxy_port" in options:
        from box_start.egress import hand_over_listeners
        from box_start.sandbox_watch import ForkWatch, SandboxWatch

        forks = int(options["forks"])
        hand_over_listeners(int(options["proxy_port"]), with_forks=forks > 0)
        variables = supervisor.await_start()
        scratch = options["scratch"].split(":")
        watch = SandboxWatch(memory, scratch, int(options["tmp"]), has_rlimit=not is_node)
        supervisor.fork_worker(ForkWatch(watch, processes, forks) if forks else watch)
        # Set only in our own user namespace. Outside one, the kernel counts all of the user's
        # processes.
        own = processes + 1  # One is the supervisor.
        lower(resource.RLIMIT_NPROC, own, own + forks * processes)
        # Each pipe or socket holds kernel memory that no other limit sees.
        lower(resource.RLIMIT_NOFILE, OPEN_FILES)
    else:
        from box_start.descendants import Descendants

        variables = supervisor.await_start()
        supervisor.fork_worker(Descendants(memory if is_node else None))
    lower(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        limit_memory(memory + (NODE_RESERVE if is_node else 0), threads=processes)
    environment.name_user()
    own_path = os.environ["PATH"]
    _set_variables(variables)

    if "command" in options:
        environment.run_build(options["command"])
    if stdio_command := os.environ.pop(environment.STDIO_COMMAND, None):
        environment.run_stdio_server(stdio_command, own_path)
    # A package's .pth file is the first untrusted code to run, so this comes last.
    environment.enter_venv(options["venv"])
    from box_runner.main import main as serve

    serve(fresh=options.get("isolation") == "fresh")


def _set_variables(line: bytes) -> None:
    """The line holds the policy's NAME=VALUE pairs, each ended by a zero byte, in hex.

    They are not in the inherited environment, where the likes of LD_PRELOAD would act on the
    programs that build and supervise the sandbox.
    """
    for pair in bytes.fromhex(line.decode()).split(b"\0")[:-1]:
        name, _, value = pair.partition(b"=")
        os.environb[name] = value
    time.tzset()


if __name__ == "__main__":
    main()
