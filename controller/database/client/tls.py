"""The operator's side of TLS to the nodes, from PEM held in memory."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from cryptography import x509
from msgspec import Struct


class TlsError(ValueError):
    """The certificates or the key cannot be used. The message holds none of them."""


class TlsMaterial(Struct, frozen=True):
    authorities: bytes  # empty for the system's
    certificate: bytes | None = None
    key: bytes | None = None

    def __repr__(self) -> str:
        return "TlsMaterial(...)"

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        return []


@lru_cache(maxsize=1024)
def client_context(
    authorities: bytes, certificate: bytes | None, key: bytes | None
) -> ssl.SSLContext:
    """Verifies the node against its `tls-name`. Cached by content, so a rotation takes effect."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate authority will do
    try:
        if authorities:
            context.load_verify_locations(cadata=authorities.decode("ascii", errors="ignore"))
        else:
            context.load_default_certs()
    except (ssl.SSLError, ValueError):
        raise TlsError("the CA certificates are not valid PEM") from None
    if bool(certificate) != bool(key):
        raise TlsError("the client certificate and its key must be given together")
    if certificate and key:
        with as_file(certificate) as certificate_file, as_file(key) as key_file:
            try:
                # Without a password OpenSSL would prompt on the terminal for an encrypted key.
                context.load_cert_chain(certificate_file, key_file, password=b"")
            except ssl.SSLError:
                raise TlsError(
                    "the client certificate and key are not a matching pair of unencrypted PEM"
                ) from None
    return context


def common_name_of(certificate: bytes) -> str:
    """The user that the server takes a certificate's holder for."""
    try:
        subject = x509.load_pem_x509_certificate(certificate).subject
    except ValueError:
        raise TlsError("the client certificate is not valid PEM") from None
    names = subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(names[0].value) if names else ""


@contextmanager
def as_file(content: bytes) -> Iterator[str]:
    """A path for libraries that read only files. On Linux no disk is needed, or sees the key."""
    if hasattr(os, "memfd_create"):
        with open(os.memfd_create("pem"), "wb", buffering=0) as memory:
            memory.write(content)
            yield f"/proc/self/fd/{memory.fileno()}"
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(content)
            yield file.name
