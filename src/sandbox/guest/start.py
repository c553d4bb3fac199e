"""The first code in a worker: confines it, then hands over to the runner.

Run as `python -I -S start.py NAME=VALUE...`, so that neither the working directory nor the
interpreter's own site-packages is on the path.
"""

import os
import site
import sys
import time


def main() -> None:
    sys.path.append(os.path.dirname(os.path.abspath(__file__)))
    from box_start import limits, supervisor

    options = dict(argument.split("=", 1) for argument in sys.argv[1:])
    del sys.argv[1:]
    memory = int(options["memory"])

    # Only a guest in namespaces of its own is given a proxy port.
    if "proxy_port" in options:
        from box_start.egress import hand_over_proxy_port
        from box_start.memory import MemoryWatch

        hand_over_proxy_port(int(options["proxy_port"]))
        variables = supervisor.await_start()
        supervisor.fork_worker(
            MemoryWatch(memory, options["scratch"].split(":"), int(options["tmp"]))
        )
        limits.limit_processes(int(options["processes"]))
    else:
        from box_start.descendants import Descendants

        variables = supervisor.await_start()
        supervisor.fork_worker(Descendants())
    limits.limit_memory(memory)
    _set_variables(variables)

    # A package's .pth file is the first untrusted code to run, so this comes last.
    site.addsitedir(options["site_packages"])
    site.setquit()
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
