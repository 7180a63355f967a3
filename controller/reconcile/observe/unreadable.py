"""Stands in for an object that cannot be decoded, so that it never counts as absent."""

from collections.abc import Callable
from typing import Any

import msgspec

from controller.observed.objects import Identity
from controller.observed.pods import Slim
from controller.plan.rollout.refusals import refusal
from controller.plan.steps import Wait
from informers.errors import ApiError


class Unreadable(Slim, frozen=True, kw_only=True):
    metadata: Identity
    problem: str

    def wait(self) -> Wait:
        return refusal(f"The pods are left alone, as {self.problem}. Correct that field.")


class UnreadableError(ApiError):
    """Raised in place of an unreadable object. Like a refusal, it lasts until that is changed."""

    def __init__(self, obj: Unreadable) -> None:
        super().__init__(422, "ObjectUnreadable", obj.problem)


class _Identified(Slim, frozen=True, kw_only=True):
    metadata: Identity


_identify = msgspec.json.Decoder(_Identified).decode


def or_stand_in(kind: str, decode: Callable[[bytes], Any]) -> Callable[[bytes], Any]:
    """Return a decoder that gives an `Unreadable` wherever `decode` fails."""

    def tolerant(raw: bytes) -> Any:
        try:
            return decode(raw)
        except (ValueError, RecursionError) as error:
            identity = _identify(raw).metadata
            cause = "it is nested too deep" if isinstance(error, RecursionError) else error
            problem = f"the {kind} {identity.name} cannot be read ({cause!s:.200})"
            return Unreadable(metadata=identity, problem=problem)

    return tolerant


def readable(obj: Any) -> Any:
    """Return the object, or raise `UnreadableError` if it only stands in for one."""
    if isinstance(obj, Unreadable):
        raise UnreadableError(obj)
    return obj
