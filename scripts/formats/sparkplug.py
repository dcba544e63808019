"""Sparkplug B 3.0's topics, and the numbers in its payloads."""

import re
import zlib

from google.protobuf.message import DecodeError

from scripts.formats.sparkplug_payload_pb2 import Metric, Payload, PropertyValue

TOPIC = re.compile(
    r"spBv1\.0/(?P<group>[^/]+)/(?P<kind>[ND](?:BIRTH|DATA|DEATH))/(?P<node>[^/]+)(?:/(?P<device>[^/]+))?"
)
SEQ_WRAPS_AT = 256
MAX_INFLATED_BYTES = 32 * 2**20
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # Int8 to Int64, which travel in unsigned fields
BOOLEAN = 11
STRING = 12
NUMERIC = range(1, BOOLEAN + 1)
SCALARS = (*NUMERIC, STRING)
VALUES = ("int_value", "long_value", "float_value", "double_value", "boolean_value")


def parse(data: bytes) -> Payload | None:
    """None if it is no payload. Eclipse Tahu may wrap one, compressed, in another."""
    try:
        payload = Payload.FromString(data)
        if payload.uuid == b"SPBV1.0_COMPRESSED":
            inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)
            inner = inflater.decompress(payload.body, MAX_INFLATED_BYTES)
            return Payload.FromString(inner) if inflater.eof else None
        return payload
    except (DecodeError, zlib.error):
        return None


def number(metric: Metric, datatype: int) -> float | None:
    if (field := metric.WhichOneof("value") or "") not in VALUES or metric.is_null:
        return None
    value = getattr(metric, field)
    if (bits := SIGNED_BITS.get(datatype)) and isinstance(value, int):
        value = (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
    return float(value)


def properties(metric: Metric) -> dict[str, PropertyValue]:
    if not metric.HasField("properties"):  # as most have not, and it is slow to make the empty ones
        return {}
    own = metric.properties
    return {key.decode(errors="replace"): value for key, value in zip(own.keys, own.values, strict=False)}


def rebirth_request(group: str, node: str, now_ms: int) -> tuple[str, bytes]:
    command = Metric(name=b"Node Control/Rebirth", timestamp=now_ms, datatype=BOOLEAN, boolean_value=True)
    payload = Payload(timestamp=now_ms, metrics=[command])
    return f"spBv1.0/{group}/NCMD/{node}", payload.SerializeToString()
