"""Routes every foreign address to the sandbox's loopback, where nothing answers for it."""

import _socket
import ctypes
import fcntl
import os
import struct
import sys

# The sandbox's own addresses: IPv4's dummy address (RFC 7600), and a unique local one.
OWN_V4, OWN_V6 = "192.0.0.8", "fd6d:6370:2d62::8"
# On the packets that we send in the name of a foreign address.
MARK = 1

NS_GET_USERNS = 0xB701
NEW_ADDRESS, NEW_ROUTE, NEW_RULE, DELETE_RULE = 20, 24, 32, 33
REQUEST_WITH_ACK, CREATE = 0x5, 0x400
HEADER = struct.Struct("=IHHII")
# The bodies of route and rule messages have the same layout.
BODY = struct.Struct("=8BI")
LOOPBACK = 1
MAIN_TABLE, LOCAL_TABLE = 254, 255
UNICAST, LOCAL = 1, 2
TO_TABLE, BLACKHOLE = 1, 6
STATIC, LINK_SCOPE, NO_DUPLICATE_DETECTION = 4, 253, 2
DESTINATION, LOCAL_ADDRESS, DEVICE, PRIORITY, SOURCE, FIREWALL_MARK = 1, 2, 4, 6, 7, 10


def enter_network(namespace: int) -> None:
    if os.path.samestat(os.fstat(namespace), os.stat("/proc/self/ns/net")):
        sys.exit("The sandbox has no network of its own.")
    libc = ctypes.CDLL(None, use_errno=True)
    # The user who made a user namespace has every capability in it, and over its network.
    for each in (fcntl.ioctl(namespace, NS_GET_USERNS), namespace):
        if libc.setns(each, 0) != 0:
            sys.exit(f"setns: {os.strerror(ctypes.get_errno())}")


def route_ipv4() -> None:
    """The kernel delivers such packets to raw sockets, but sends no reset for a foreign address."""
    own = _add_address(_socket.AF_INET, OWN_V4)
    route = BODY.pack(_socket.AF_INET, 0, 0, 0, MAIN_TABLE, STATIC, LINK_SCOPE, UNICAST, 0)
    _request(NEW_ROUTE, route, {DEVICE: LOOPBACK, SOURCE: own})


def route_ipv6() -> None:
    """Here only a local route may lead to loopback, so a rule must drop the kernel's resets."""
    own = _add_address(_socket.AF_INET6, OWN_V6)
    to_local = BODY.pack(_socket.AF_INET6, 0, 0, 0, LOCAL_TABLE, 0, 0, TO_TABLE, 0)
    drop = BODY.pack(_socket.AF_INET6, 128, 0, 0, 0, 0, 0, BLACKHOLE, 0)
    _request(NEW_RULE, to_local, {PRIORITY: 1, FIREWALL_MARK: MARK})
    _request(NEW_RULE, drop, {PRIORITY: 2, DESTINATION: own})
    _request(NEW_RULE, to_local, {PRIORITY: 3})
    _request(DELETE_RULE, to_local, {PRIORITY: 0})
    route = BODY.pack(_socket.AF_INET6, 0, 0, 0, MAIN_TABLE, STATIC, 0, LOCAL, 0)
    _request(NEW_ROUTE, route, {DEVICE: LOOPBACK})


def _add_address(family: int, address: str) -> bytes:
    packed = _socket.inet_pton(family, address)
    body = struct.pack("=4BI", family, 8 * len(packed), NO_DUPLICATE_DETECTION, 0, LOOPBACK)
    _request(NEW_ADDRESS, body, {LOCAL_ADDRESS: packed})
    return packed


def _request(kind: int, body: bytes, attributes: dict[int, int | bytes]) -> None:
    for name, value in attributes.items():
        packed = struct.pack("=I", value) if isinstance(value, int) else value
        body += struct.pack("=HH", 4 + len(packed), name) + packed
    flags = REQUEST_WITH_ACK | (0 if kind == DELETE_RULE else CREATE)
    kernel = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, _socket.NETLINK_ROUTE)
    try:
        kernel.send(HEADER.pack(HEADER.size + len(body), kind, flags, 0, 0) + body)
        (status,) = struct.unpack_from("=i", kernel.recv(4096), HEADER.size)
    finally:
        kernel.close()
    if status:
        raise OSError(-status, os.strerror(-status))
