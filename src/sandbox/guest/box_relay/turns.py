"""Works out whose turn it is from the shape of JSON-RPC messages, whatever their methods."""

import json


class _Side:
    def __init__(self) -> None:
        self.open_requests: set[str] = set()
        self._partial = bytearray()

    def take(self, data: bytes, other: "_Side") -> None:
        self._partial += data
        if b"\n" not in data:
            return
        *lines, self._partial = self._partial.split(b"\n")
        for line in lines:
            try:
                # Python refuses very long integers, and these are only compared.
                message = json.loads(line.decode(errors="replace"), parse_int=str)
            except (ValueError, RecursionError):
                # It may have been the answer. The host judges it.
                other.open_requests.clear()
                continue
            if not isinstance(message, dict) or "id" not in message:
                continue
            if "method" in message:
                self.open_requests.add(repr(message["id"]))
            else:
                other.open_requests.discard(repr(message["id"]))


class Turns:
    def __init__(self) -> None:
        self._host = _Side()
        self._guest = _Side()

    @property
    def is_hosts(self) -> bool:
        """Whether the host has all its answers, or owes one."""
        return not self._host.open_requests or bool(self._guest.open_requests)

    def host_wrote(self, data: bytes) -> None:
        if not self._host.open_requests:
            # What the guest asked during a finished request must not hold up the next.
            self._guest.open_requests.clear()
        self._host.take(data, self._guest)

    def guest_wrote(self, data: bytes) -> None:
        self._guest.take(data, self._host)
