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
    from box_start.variables import set_variables

    options = dict(argument.split("=", 1) for argument in sys.argv[1:])
    del sys.argv[1:]
    memory = int(options["memory"])

    if options["backend"] == "bwrap":
        from box_start.egress import hand_over_proxy_port
        from box_start.memory import MemoryWatch

        hand_over_proxy_port(int(options["proxy_port"]))
        variables = supervisor.await_go()
        supervisor.fork_worker(
            MemoryWatch(memory, options["scratch"].split(":"), int(options["tmp"]))
        )
        limits.limit_processes(int(options["processes"]))
    else:
        from box_start.descendants import Descendants

        variables = supervisor.await_go()
        supervisor.fork_worker(Descendants())
    limits.limit_memory(memory)
    limits.yield_to_server()
    set_variables(variables)

    # A package's .pth file is the first untrusted code to run, so this comes last.
    site.addsitedir(options["site_packages"])
    site.setquit()
    from box_runner.main import main as serve

    serve(fresh=options.get("isolation") == "fresh")


if __name__ == "__main__":
    main()
