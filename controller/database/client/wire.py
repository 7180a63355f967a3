"""The bytes of Aerospike's info and login messages.

A frame is a version byte, a type byte, a 6-byte length and the body. An info body is lines of
text. An admin body is a 16-byte header and then fields, each a length, an id and its data.
"""

import struct
from collections.abc import Mapping, Sequence

FRAME_HEADER_SIZE = 8
# A node with 32 namespaces of 128 devices each answers a sweep in under 2 MiB.
MAX_REPLY_SIZE = 8 * 2**20

INFO, ADMIN = 1, 2
AUTHENTICATE, QUERY_USERS, LOGIN = 0, 9, 20
USER, CREDENTIAL, SESSION_TOKEN, ROLES = 0, 3, 5, 10

_VERSION = 2
_ADMIN_HEADER = struct.Struct("!xBBB12x")  # result, command, number of fields
_FIELD_HEADER = struct.Struct("!IB")  # length with the id, id


class WireError(ValueError):
    """The bytes are not what an Aerospike server sends."""


def info_request(commands: Sequence[str]) -> bytes:
    if not commands or not all(commands) or not "".join(commands).isprintable():
        raise ValueError("an info request needs commands of one line each")
    return _frame(INFO, "\n".join([*commands, ""]).encode())


def info_replies(body: bytes) -> dict[str, str]:
    lines = (line.partition("\t") for line in body.decode(errors="replace").split("\n") if line)
    return {command: reply for command, _, reply in lines}


def admin_request(command: int, fields: Mapping[int, bytes]) -> bytes:
    parts = [_FIELD_HEADER.pack(len(data) + 1, field) + data for field, data in fields.items()]
    return _frame(ADMIN, _ADMIN_HEADER.pack(0, command, len(fields)) + b"".join(parts))


def admin_reply(body: bytes) -> tuple[int, dict[int, bytes]]:
    """The result code, and the fields by id."""
    try:
        result, _, count = _ADMIN_HEADER.unpack_from(body)
        fields, position = {}, _ADMIN_HEADER.size
        for _ in range(count):
            length, field = _FIELD_HEADER.unpack_from(body, position)
            start = position + _FIELD_HEADER.size
            position = start + length - 1
            if not start <= position <= len(body):
                raise WireError("a field of the login reply runs past its end")
            fields[field] = body[start:position]
    except struct.error:
        raise WireError("the login reply is cut short") from None
    return result, fields


def names_in(field: bytes) -> list[str]:
    """Read a list of names: a byte that counts them, and then each after a byte for its length."""
    names, position = [], 1
    for _ in range(field[0] if field else 0):
        if position >= len(field) or (end := position + 1 + field[position]) > len(field):
            raise WireError("a list of names is cut short")
        names.append(field[position + 1 : end].decode(errors="replace"))
        position = end
    return names


def body_size(header: bytes, expected_type: int) -> int:
    if header[0] != _VERSION or header[1] != expected_type:
        raise WireError(f"the reply is not in Aerospike's protocol (it starts {header.hex()})")
    size = int.from_bytes(header[2:], "big")
    if size > MAX_REPLY_SIZE:
        raise WireError(f"the reply of {size} bytes is over the limit of {MAX_REPLY_SIZE}")
    return size


def _frame(frame_type: int, body: bytes) -> bytes:
    return bytes((_VERSION, frame_type)) + len(body).to_bytes(6, "big") + body
