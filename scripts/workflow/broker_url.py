"""A broker's URL."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

LIVE_PLANT_HOST = "kitchin-services.cheme.cmu.edu"
PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str

    @classmethod
    def parse(cls, url: str) -> Self:
        """No error repeats the URL, which may hold a secret."""
        if "@" in url or "?" in url:
            raise ValueError(
                "Snakemake records settings, so credentials go in TAGMILL_MQTT_USERNAME and TAGMILL_MQTT_PASSWORD"
            )
        try:
            parts = urlsplit(url.strip())
            host = (parts.hostname or "").encode("idna").decode()
            if host and parts.scheme in PORTS:
                return cls(parts.scheme, host, parts.port or PORTS[parts.scheme], parts.path or "/mqtt")
        except ValueError:
            pass
        raise ValueError("Write it as mqtt://, mqtts://, ws:// or wss://, then host[:port][/path]")

    @property
    def websocket(self) -> bool:
        return self.scheme.startswith("ws")

    @property
    def tls(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    @property
    def live_plant(self) -> bool:
        return self.host.rstrip(".") == LIVE_PLANT_HOST

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"
