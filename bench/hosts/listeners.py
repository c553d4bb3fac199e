"""listeners.py COUNT: opens COUNT answering and COUNT silent loopback ports until stdin closes."""

import json
import socket
import sys

held: list[socket.socket] = []


def listen(backlog: int) -> int:
    listener = socket.create_server(("127.0.0.1", 0), backlog=backlog)
    held.append(listener)
    return int(listener.getsockname()[1])


def listen_silently() -> int:
    """One connection that is never accepted fills the queue, and Linux drops every later SYN."""
    port = listen(backlog=0)
    held.append(socket.create_connection(("127.0.0.1", port)))
    return port


count = int(sys.argv[1])
answering = [listen(backlog=socket.SOMAXCONN) for _ in range(count)]
silent = [listen_silently() for _ in range(count)]
print(json.dumps({"answering": answering, "silent": silent}), flush=True)
sys.stdin.read()
