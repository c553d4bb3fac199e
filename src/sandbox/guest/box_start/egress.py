"""Opens ports inside the sandbox's network, for the server to answer on."""

# The socket module would leave enum, selectors and collections in the supervisor's memory.
import _socket
import sys

NODE_IPC = 5
# An abstract socket belongs to the sandbox's network, and needs no file.
FORKS_ADDRESS = "\0mcp-box-forks"


def hand_over_listeners(proxy_port: int, *, with_forks: bool) -> None:
    server = _socket.socket(fileno=NODE_IPC)
    server.setblocking(True)
    places: list[tuple[int, tuple[str, int] | str]] = [
        (_socket.AF_INET, ("127.0.0.1", proxy_port)),
        (_socket.AF_UNIX, FORKS_ADDRESS),
    ]
    for label, (family, address) in enumerate(places[: 1 + with_forks]):
        listener = _socket.socket(family)
        listener.bind(address)
        listener.listen()
        send_socket(server, listener, "net.Server", str(label))
        server.recv(1024)  # Node's acknowledgement.
        listener.close()
    # Node trusts what it reads from this channel, so it is closed before untrusted code runs.
    server.close()


def send_socket(server: _socket.socket, sent: _socket.socket, kind: str, message: str) -> None:
    """Frames it as Node does on a child's IPC channel. The message is JSON."""
    line = f'{{"cmd":"NODE_HANDLE","type":"{kind}","dgramType":"udp4","msg":{message}}}\n'
    descriptor = sent.fileno().to_bytes(4, sys.byteorder)
    server.sendmsg([line.encode()], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
