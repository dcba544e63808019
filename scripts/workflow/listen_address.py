"""Where a server listens."""

import re
from dataclasses import dataclass
from typing import Self

FORM = re.compile(
    r"(?:(?:\[(?P<ipv6>[\da-fA-F:.]+)\]|(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*)):)?(?P<port>\d{1,5})", re.ASCII
)
HIGHEST_PORT = 65_535


@dataclass(frozen=True)
class ListenAddress:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """A port alone is for this machine only."""
        if not (parts := FORM.fullmatch(text.strip())) or not 0 < int(parts["port"]) <= HIGHEST_PORT:
            raise ValueError("Write a port, such as 8080, or an address and a port, such as 0.0.0.0:8080")
        return cls(parts["ipv6"] or parts["host"] or "127.0.0.1", int(parts["port"]))

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.is_ipv6 else f"{self.host}:{self.port}"
