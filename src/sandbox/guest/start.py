"""The first code in a worker: confines it, then hands over to the runner.

Run as `python -I -S start.py NAME=VALUE...`, so that neither the working directory nor the
interpreter's own site-packages is on the path.
"""

import os
import site
import sys


def main() -> None:
    sys.path.append(os.path.dirname(os.path.abspath(__file__)))
    from box_start import limits, supervisor

    options = dict(argument.split("=", 1) for argument in sys.argv[1:])
    del sys.argv[1:]
    memory = int(options["memory"])

    if options["backend"] == "bwrap":
        from box_start.egress import hand_over_listener
        from box_start.memory import MemoryWatch

        hand_over_listener(int(options["proxy_port"]))
        supervisor.fork_worker(MemoryWatch(memory, int(options["tmp"])))
        limits.limit_processes(int(options["processes"]))
    else:
        from box_start.descendants import Descendants

        supervisor.fork_worker(Descendants())
    limits.limit_memory(memory)

    # A package's .pth file is the first untrusted code to run, so this comes last.
    site.addsitedir(options["site_packages"])
    site.setquit()
    from box_runner.main import main as serve

    serve()


if __name__ == "__main__":
    main()
