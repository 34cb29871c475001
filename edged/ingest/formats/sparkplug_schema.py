"""The parts of Sparkplug B's protobuf schema that hold readings.

It is built here rather than generated, since generated code is tied to a release of protobuf.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from edged.errors import InputError

_Field = descriptor_pb2.FieldDescriptorProto
# Number, name and type. A type in brackets is repeated.
_MESSAGES = {
    "Payload": [(1, "timestamp", "uint64"), (2, "metrics", "[Metric]")],
    "Metric": [
        (1, "name", "string"),
        (2, "alias", "uint64"),
        (3, "timestamp", "uint64"),
        (4, "datatype", "uint32"),
        (5, "is_historical", "bool"),
        (7, "is_null", "bool"),
        (9, "properties", "PropertySet"),
        (10, "int_value", "uint32"),
        (11, "long_value", "uint64"),
        (12, "float_value", "float"),
        (13, "double_value", "double"),
        (14, "boolean_value", "bool"),
        (15, "string_value", "string"),
        (16, "bytes_value", "bytes"),
        (18, "template_value", "Template"),
    ],
    "Template": [(2, "metrics", "[Metric]"), (5, "is_definition", "bool")],
    "PropertySet": [(1, "keys", "[string]"), (2, "values", "[PropertyValue]")],
    "PropertyValue": [(3, "int_value", "uint32")],
}


def _payload_class() -> Any:
    # proto2 does not check that strings are UTF-8, so they are taken as bytes and decoded later.
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        if name == "Metric":
            message.oneof_decl.add(name="value")
        for number, key, kind in fields:
            label = _Field.LABEL_REPEATED if kind.startswith("[") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=key, number=number, label=label)
            if name == "Metric" and key.endswith("_value"):
                field.oneof_index = 0
            if (kind := kind.strip("[]").replace("string", "bytes")) in _MESSAGES:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(payload: bytes) -> Any:
    try:
        return Payload.FromString(payload)
    except DecodeError:
        raise InputError(
            "bad_payload", "This is not a Sparkplug B payload", "Send protobuf, not compressed"
        ) from None
