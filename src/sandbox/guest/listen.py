"""Opens ports in a sandbox's network, for the server to answer on. Runs outside the sandbox.

Run as `python -I -S listen.py ADDRESS/PORT...`, with that network's namespace on descriptor 3.
"""

import ctypes
import errno
import fcntl
import os
import socket
import struct
import sys

NETWORK = 3
NS_GET_USERNS = 0xB701
RTM_NEWADDR = 20
REQUEST_ACK_CREATE_REPLACE = 0x1 | 0x4 | 0x400 | 0x100
IFA_LOCAL = 2
IFA_F_NODAD = 2
NETLINK_HEADER = struct.Struct("=IHHII")


def main() -> None:
    sys.path.append(os.path.dirname(os.path.abspath(__file__)))
    from box_start.egress import hand_over

    _enter_network()
    for index, place in enumerate(sys.argv[1:]):
        address, _, port = place.partition("/")
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        # The server could not connect to an IPv6 address either, on a kernel that lacks them.
        if family == socket.AF_INET6 and not os.path.exists("/proc/net/if_inet6"):
            continue
        _add_to_loopback(family, address)
        hand_over(family, (address, int(port)), index)


def _enter_network() -> None:
    if os.path.samestat(os.fstat(NETWORK), os.stat("/proc/self/ns/net")):
        sys.exit("The sandbox has no network of its own.")
    libc = ctypes.CDLL(None, use_errno=True)
    # The user who made a user namespace has every capability in it, and over its network.
    for namespace in (fcntl.ioctl(NETWORK, NS_GET_USERNS), NETWORK):
        if libc.setns(namespace, 0) != 0:
            sys.exit(f"setns: {os.strerror(ctypes.get_errno())}")


def _add_to_loopback(family: int, address: str) -> None:
    packed = socket.inet_pton(family, address)
    loopback = socket.if_nametoindex("lo")
    body = struct.pack("=BBBBI", family, 8 * len(packed), IFA_F_NODAD, 0, loopback)
    body += struct.pack("=HH", 4 + len(packed), IFA_LOCAL) + packed
    size = NETLINK_HEADER.size + len(body)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(NETLINK_HEADER.pack(size, RTM_NEWADDR, REQUEST_ACK_CREATE_REPLACE, 0, 0) + body)
        (status,) = struct.unpack_from("=i", kernel.recv(4096), NETLINK_HEADER.size)
    if -status not in (0, errno.EEXIST):
        sys.exit(f"{address}: {os.strerror(-status)}")


if __name__ == "__main__":
    main()
