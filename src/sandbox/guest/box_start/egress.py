"""Opens the proxy's port inside the sandbox's network, for the server to answer on."""

import _socket
import sys

NODE_IPC = 5
# How Node frames a listening socket on a child's IPC channel.
MESSAGE = b'{"cmd":"NODE_HANDLE","type":"net.Server","msg":"listening"}\n'


def hand_over_listener(port: int) -> None:
    # The socket module would leave enum, selectors and collections in the supervisor's memory.
    listener = _socket.socket()
    listener.bind(("127.0.0.1", port))
    listener.listen()
    descriptor = listener.fileno().to_bytes(4, sys.byteorder)

    ipc = _socket.socket(fileno=NODE_IPC)
    ipc.setblocking(True)
    ipc.sendmsg([MESSAGE], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
    ipc.recv(1024)  # Node's acknowledgement.
    # Node trusts what it reads from this channel, so it is closed before untrusted code runs.
    ipc.close()
    listener.close()
