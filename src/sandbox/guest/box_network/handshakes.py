"""Detects a tool's TCP handshakes, and completes or refuses them on behalf of the destination."""

import _socket
import ctypes
import struct

from box_network.routes import MARK, OWN_V4, OWN_V6

Endpoint = tuple[str, int]

SYN, RESET = 0x02, 0x14
SO_ATTACH_FILTER, IP_TRANSPARENT, IPV6_TRANSPARENT = 26, 19, 75
TCP_HEADER = struct.Struct("!HHIIBBHHH")
# On loopback a handshake takes microseconds, unless the tool's socket drops it.
HANDSHAKE_SECONDS = 1

# Classic BPF. X holds the offset of the TCP header, which for IPv6 is 0.
Instruction = tuple[int, int, int, int]
SKIP_IP_HEADER: Instruction = (0xB1, 0, 0, 0)
LOAD_BYTE, LOAD_WORD, LOAD_FIRST_WORD, EQUALS, AND, RETURN = 0x50, 0x40, 0x20, 0x15, 0x54, 0x06
KEEP: Instruction = (RETURN, 0, 0, 128)
DROP: Instruction = (RETURN, 0, 0, 0)
# A SYN, or the reset that answers one: only that has the sequence number 0.
HANDSHAKE_FILTER: list[Instruction] = [
    (LOAD_BYTE, 0, 0, 13),
    (AND, 0, 0, SYN | RESET),
    (EQUALS, 3, 0, SYN),
    (EQUALS, 0, 3, RESET),
    (LOAD_WORD, 0, 0, 4),
    (EQUALS, 0, 1, 0),
    KEEP,
    DROP,
]
# Datagrams from the sandbox's own address, which those to loopback do not have.
OUTGOING_FILTER: list[Instruction] = [
    (LOAD_FIRST_WORD, 0, 0, 12),
    (EQUALS, 0, 1, int.from_bytes(_socket.inet_aton(OWN_V4), "big")),
    KEEP,
    DROP,
]


def watch_tcp(family: int) -> _socket.socket:
    start = [SKIP_IP_HEADER] if family == _socket.AF_INET else []
    watcher = _raw_socket(family, _socket.IPPROTO_TCP, start + HANDSHAKE_FILTER)
    if family == _socket.AF_INET6:
        watcher.setsockopt(_socket.IPPROTO_IPV6, _socket.IPV6_RECVPKTINFO, 1)
    return watcher


def watch_udp() -> _socket.socket:
    return _raw_socket(_socket.AF_INET, _socket.IPPROTO_UDP, OUTGOING_FILTER)


def _raw_socket(family: int, protocol: int, program: list[Instruction]) -> _socket.socket:
    raw = _socket.socket(family, _socket.SOCK_RAW, protocol)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    raw.setsockopt(_socket.SOL_SOCKET, SO_ATTACH_FILTER, described)
    # A burst of connections must fit, or those that are lost would wait a second to try again.
    raw.setsockopt(_socket.SOL_SOCKET, _socket.SO_RCVBUF, 1 << 20)
    raw.setblocking(False)
    return raw


def next_event(watcher: _socket.socket) -> str | None:
    """Describes one packet to the server, if it is of interest. Raises `BlockingIOError`."""
    packet, ancillary, _, (source, *_) = watcher.recvmsg(128, 64)
    if watcher.family == _socket.AF_INET:
        destination = _socket.inet_ntoa(packet[16:20])
        packet = packet[4 * (packet[0] & 0xF) :]
    elif ancillary:
        destination = _socket.inet_ntop(_socket.AF_INET6, ancillary[0][2][:16])
    else:
        return None
    source_port, port, sequence = struct.unpack_from("!HHI", packet.ljust(8))
    if watcher.proto == _socket.IPPROTO_UDP:
        return None if _is_own(destination) else f"udp {destination} {port}"
    if not packet[13] & SYN:
        return f"closed {source} {source_port}" if source.startswith("127.") else None
    return (
        None
        if _is_own(destination)
        else f"syn {destination} {port} {source} {source_port} {sequence}"
    )


def _is_own(address: str) -> bool:
    return address.startswith("127.") or address in ("::1", OWN_V4, OWN_V6)


def accept(destination: Endpoint, tool: Endpoint) -> _socket.socket:
    """Connects back to the waiting socket, which TCP calls a simultaneous open."""
    family = family_of(tool[0])
    peer = _socket.socket(family)
    if family == _socket.AF_INET:
        peer.setsockopt(_socket.IPPROTO_IP, IP_TRANSPARENT, 1)
    else:
        peer.setsockopt(_socket.IPPROTO_IPV6, IPV6_TRANSPARENT, 1)
        peer.setsockopt(_socket.SOL_SOCKET, _socket.SO_MARK, MARK)
    peer.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    peer.settimeout(HANDSHAKE_SECONDS)
    peer.bind(destination)
    peer.connect(tool)
    return peer


def refuse(destination: Endpoint, tool: Endpoint, sequence: int) -> None:
    """Sends the reset that a closed port would."""
    family, size, tcp = family_of(tool[0]), TCP_HEADER.size, _socket.IPPROTO_TCP
    addresses = _socket.inet_pton(family, destination[0]) + _socket.inet_pton(family, tool[0])
    fields = (destination[1], tool[1], 0, (sequence + 1) % 2**32, size << 2, RESET, 0)
    summed = addresses + struct.pack("!HH", tcp, size) + TCP_HEADER.pack(*fields, 0, 0)
    # A ones' complement sum of 16-bit words is a remainder.
    segment = TCP_HEADER.pack(*fields, -int.from_bytes(summed, "big") % 0xFFFF, 0)
    sender = _socket.socket(family, _socket.SOCK_RAW, _socket.IPPROTO_RAW)
    if family == _socket.AF_INET:
        # The kernel fills in the length and the checksum.
        header = struct.pack("!B7xBB2x", 0x45, 64, tcp)
    else:
        header = struct.pack("!IHBB", 6 << 28, size, tcp, 64)
        sender.setsockopt(_socket.SOL_SOCKET, _socket.SO_MARK, MARK)
    sender.sendto(header + addresses + segment, (tool[0], 0))


def family_of(address: str) -> int:
    return _socket.AF_INET6 if ":" in address else _socket.AF_INET
