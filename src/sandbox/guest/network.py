"""The server's agent in one sandbox's network. Its other half is bwrap/sandbox-network.ts.

Run outside the sandbox as `python -I -S network.py`, with that network's namespace on descriptor 3.
It decides nothing and carries no data: it reports handshakes, and hands sockets to the server.
Messages in both directions are JSON strings of words, on Node's IPC channel.
"""

import _socket
import os
import select
import sys

sys.path.append(os.path.dirname(os.path.abspath(__file__)))

from box_network import handshakes, routes
from box_start.egress import NODE_IPC, send_socket

NAMESPACE = 3
# After this many packets the server gets its turn, however fast a tool sends more.
PACKETS_AT_ONCE = 256


def main() -> None:
    server = _socket.socket(fileno=NODE_IPC)
    server.setblocking(True)
    agent, unfinished = Agent(server), b""
    while True:
        readable = select.select([server, *agent.watchers], [], [])[0]
        agent.report_packets()
        if server not in readable:
            continue
        if not (data := server.recv(1 << 16)):
            return
        *lines, unfinished = (unfinished + data).split(b"\n")
        # Node also acknowledges each socket, with an object.
        for line in lines:
            if line.startswith(b'"'):
                agent.answer(*line[1:-1].decode().split(" "))


class Agent:
    def __init__(self, server: _socket.socket) -> None:
        self.watchers: list[_socket.socket] = []
        self._server = server
        self._is_inside = False

    def answer(self, request_id: str, command: str, *words: str) -> None:
        try:
            result = self._obey(command, *words)
        except OSError as error:
            self._say(f"failed {request_id} {os.strerror(error.errno) if error.errno else error}")
            return
        if result is None:
            self._say(f"done {request_id}")
        else:
            kinds = {"listen": "net.Server", "bind": "dgram.Socket"}
            send_socket(
                self._server, result, kinds.get(command, "net.Socket"), f'"done {request_id}"'
            )
            result.close()

    def _obey(self, command: str, *words: str) -> _socket.socket | None:
        if command == "enter":
            routes.enter_network(NAMESPACE)
            self._is_inside = True
            routes.route_ipv4()
            self.watchers += [handshakes.watch_tcp(_socket.AF_INET), handshakes.watch_udp()]
        elif not self._is_inside:
            # A socket opened now would be in the server's own network.
            raise OSError("it is not in the sandbox's network")
        elif command == "ipv6":
            routes.route_ipv6()
            self.watchers.append(handshakes.watch_tcp(_socket.AF_INET6))
        elif command == "flush":
            self.report_packets()
        elif command == "accept":
            return handshakes.accept(_endpoint(words), _endpoint(words[2:]))
        elif command == "refuse":
            handshakes.refuse(_endpoint(words), _endpoint(words[2:]), int(words[4]))
        else:
            return _open(command, _endpoint(words))
        return None

    def report_packets(self) -> None:
        for watcher in self.watchers:
            for _ in range(PACKETS_AT_ONCE):
                try:
                    event = handshakes.next_event(watcher)
                except BlockingIOError:
                    break
                if event:
                    self._say(event)

    def _say(self, words: str) -> None:
        self._server.sendall(f'"{words}"\n'.encode())


def _endpoint(words: tuple[str, ...]) -> handshakes.Endpoint:
    return words[0], int(words[1])


def _open(command: str, endpoint: handshakes.Endpoint) -> _socket.socket:
    kind = _socket.SOCK_DGRAM if command == "bind" else _socket.SOCK_STREAM
    opened = _socket.socket(handshakes.family_of(endpoint[0]), kind)
    if command == "connect":
        opened.settimeout(handshakes.HANDSHAKE_SECONDS)
        opened.connect(endpoint)
    else:
        opened.bind(endpoint)
    if command == "listen":
        opened.listen()
    return opened


if __name__ == "__main__":
    main()
