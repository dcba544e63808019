"""The parts of Sparkplug B 3.0's payload that carry numbers, and its topics."""

import re
import zlib
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

TOPIC = re.compile(
    r"spBv1\.0/(?P<group>[^/]+)/(?P<kind>[ND](?:BIRTH|DATA|DEATH))/(?P<node>[^/]+)(?:/(?P<device>[^/]+))?"
)
MAX_INFLATED_BYTES = 32 * 2**20
# Each message's fields by number, as `name:type`, with * for a repeated one. Text is bytes, so that none can fail.
FIELDS = {
    "PropertyValue": {3: "int_value:uint32", 4: "long_value:uint64", 8: "string_value:bytes"},
    "PropertySet": {1: "keys:*bytes", 2: "values:*PropertyValue"},
    "MetaData": {8: "description:bytes"},
    "Template": {2: "metrics:*Metric", 5: "is_definition:bool"},
    "Metric": {1: "name:bytes", 2: "alias:uint64", 3: "timestamp:uint64", 4: "datatype:uint32", 5: "is_historical:bool"}
    | {
        7: "is_null:bool",
        8: "metadata:MetaData",
        9: "properties:PropertySet",
        10: "int_value:uint32",
        11: "long_value:uint64",
    }
    | {
        12: "float_value:float",
        13: "double_value:double",
        14: "boolean_value:bool",
        15: "string_value:bytes",
        18: "template_value:Template",
    },
    "Payload": {1: "timestamp:uint64", 2: "metrics:*Metric", 3: "seq:uint64", 4: "uuid:bytes", 5: "body:bytes"},
}
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # Int8 to Int64, which travel in unsigned fields
BOOLEAN = 11
NUMERIC = range(1, BOOLEAN + 1)
VALUES = ("int_value", "long_value", "float_value", "double_value", "boolean_value")


def _payload_class() -> Any:
    file = FileDescriptorProto(name="sparkplug.proto")
    for message, fields in FIELDS.items():
        described = file.message_type.add(name=message)
        for number, field in fields.items():
            name, kind = field.split(":")
            label = FieldDescriptorProto.LABEL_REPEATED if kind[0] == "*" else FieldDescriptorProto.LABEL_OPTIONAL
            kind = kind.lstrip("*")
            typed = (
                {"type": "TYPE_MESSAGE", "type_name": f".{kind}"}
                if kind in FIELDS
                else {"type": f"TYPE_{kind.upper()}"}
            )
            described.field.add(name=name, number=number, label=label, **typed)
    pool = DescriptorPool()
    pool.Add(file)
    return GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(data: bytes) -> Any | None:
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


def number(metric: Any, datatype: int) -> float | None:
    value = next((getattr(metric, field) for field in VALUES if metric.HasField(field)), None)
    if value is None or metric.is_null:
        return None
    if (bits := SIGNED_BITS.get(datatype)) and isinstance(value, int):
        value = (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
    return float(value)


def properties(metric: Any) -> dict[str, Any]:
    return dict(
        zip((key.decode(errors="replace") for key in metric.properties.keys), metric.properties.values, strict=False)
    )


def rebirth_request(topic: re.Match[str], now_ms: int) -> tuple[str, bytes]:
    command = {"name": b"Node Control/Rebirth", "timestamp": now_ms, "datatype": BOOLEAN, "boolean_value": True}
    return f"spBv1.0/{topic['group']}/NCMD/{topic['node']}", Payload(
        timestamp=now_ms, metrics=[command]
    ).SerializeToString()
