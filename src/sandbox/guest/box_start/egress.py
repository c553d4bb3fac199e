"""Opens ports inside the sandbox's network, for the server to answer on."""

# The socket module would leave enum, selectors and collections in the supervisor's memory.
import _socket
import os
import sys

NODE_IPC = 5
# An abstract socket belongs to the sandbox's network, and needs no file.
FORKS_ADDRESS = "\0mcp-box-forks"
# How Node frames a listening socket on a child's IPC channel.
MESSAGE = b'{"cmd":"NODE_HANDLE","type":"net.Server","msg":%d}\n'


def hand_over_listeners(proxy_port: int, *, with_forks: bool) -> None:
    hand_over(_socket.AF_INET, ("127.0.0.1", proxy_port), 0)
    if with_forks:
        hand_over(_socket.AF_UNIX, FORKS_ADDRESS, 1)
    # Node trusts what it reads from this channel, so it is closed before untrusted code runs.
    os.close(NODE_IPC)


def hand_over(family: int, address: tuple[str, int] | str, label: int) -> None:
    listener = _socket.socket(family)
    listener.bind(address)
    listener.listen()
    descriptor = listener.fileno().to_bytes(4, sys.byteorder)

    ipc = _socket.socket(fileno=NODE_IPC)
    ipc.setblocking(True)
    ipc.sendmsg([MESSAGE % label], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
    ipc.recv(1024)  # Node's acknowledgement.
    ipc.detach()
    listener.close()
