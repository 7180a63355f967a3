"""The AdmissionReview protocol: a request in, a verdict out."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec

from controller.model.findings import Finding
from informers.nesting import shallow
from metrics.text import printable

API_VERSION = "admission.k8s.io/v1"


class MalformedReview(Exception):
    """The body is no AdmissionReview that the API server would send."""


class Target(msgspec.Struct, frozen=True):
    group: str
    resource: str


class Request(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    uid: Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
    operation: Literal["CREATE", "UPDATE", "DELETE", "CONNECT"]
    resource: Target
    sub_resource: str = ""
    namespace: str = ""
    name: str = ""
    object: dict[str, Any] | None = None
    old_object: dict[str, Any] | None = None


class _Review(msgspec.Struct, frozen=True, rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: Request


_decode = msgspec.json.Decoder(_Review).decode


async def read_request(body: bytes) -> Request:
    """Decode a review. An object that is nested too deep is cut short, and refused by the rules."""
    try:
        request = _decode(await shallow(body)).request
    except ValueError as error:
        raise MalformedReview(f"{error!s:.200}") from None
    if request.object is None and request.operation in ("CREATE", "UPDATE"):
        raise MalformedReview(f"a request to {request.operation} needs an object")
    return request


def verdict(request: Request, findings: Sequence[Finding]) -> bytes:
    """Any error refuses the write. Warnings reach the user either way."""
    errors = [printable(str(finding)) for finding in findings if not finding.warning]
    # Each becomes an HTTP header, and the API server drops one that holds a line break.
    warnings = [printable(" ".join(str(f).split())) for f in findings if f.warning]
    response: dict[str, Any] = {"allowed": not errors, "warnings": warnings}
    if errors:
        listed = "".join(f"\n* {error}" for error in errors)
        message = errors[0] if len(errors) == 1 else f"{len(errors)} faults to fix:{listed}"
        response["status"] = {"code": 422, "reason": "Invalid", "message": message}
    return _answer(request, response)


def no_verdict(request: Request, cause: str) -> bytes:
    """Refuses a write that could not be judged, as an error that clients may retry."""
    message = f"the operator could not check this write: {printable(cause)}"
    status = {"code": 500, "reason": "InternalError", "message": message}
    return _answer(request, {"allowed": False, "status": status})


def _answer(request: Request, response: dict[str, Any]) -> bytes:
    review = {"apiVersion": API_VERSION, "kind": "AdmissionReview"}
    return msgspec.json.encode({**review, "response": {"uid": request.uid, **response}})
