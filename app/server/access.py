"""Who may reach the server: programs on this machine, or whoever has the API key."""

import re
import secrets
import socket
from ipaddress import ip_address

from kcmc.errors import InputError


class Access:
    def __init__(self, host: str = "127.0.0.1", api_key: str | None = None) -> None:
        try:
            family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        except (socket.gaierror, UnicodeError) as error:
            raise InputError(f"cannot find the host {host!r}: {error}") from error
        self._family, self._address, self._key = family, str(address[0]), api_key
        self._name = f"[{host}]" if ":" in host else host
        if api_key and not re.fullmatch("[!-~]+", api_key):
            raise InputError("an API key goes in a header, so it must be ASCII with no spaces")
        if not api_key and not ip_address(self._address).is_loopback:
            raise InputError(
                f"other machines could reach {host}, so it needs an API key; set KCMC_API_KEY"
            )

    @property
    def hosts(self) -> list[str]:
        """What the Host header may say. Any web site can point its own name at loopback."""
        return ["*"] if self._key else [self._name, "localhost", "127.0.0.1", "[::1]"]

    def admits(self, authorization: str) -> bool:
        if not self._key:
            return True
        scheme, _, key = authorization.partition(" ")
        matches = secrets.compare_digest(key.strip().encode(), self._key.encode())
        return matches and scheme.lower() == "bearer"

    def listen(self, port: int) -> socket.socket:
        try:
            listener = socket.create_server((self._address, port), family=self._family)
        except OSError as error:
            raise InputError(f"{error.strerror}; choose another --port or --host") from error
        # asyncio leaves Nagle's algorithm on for this socket, which would add 40 ms to a reply.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, listener: socket.socket) -> str:
        return f"http://{self._name}:{listener.getsockname()[1]}"
