"""Installing the policy that keeps the CRDs, on an API server that fails in chosen ways."""

import asyncio
import json

import pytest

from controller.admission.deletion_guard import (
    BINDINGS,
    build_deletion_guard,
    install_deletion_guard,
)
from informers.errors import ApiError, Unreachable

pytestmark = pytest.mark.looptime

WANTED = {(kind, body["metadata"]["name"]): body for kind, body in build_deletion_guard()}


class Api:
    def __init__(self, answers, found=None, unread=404):
        self.answers, self.stored = list(answers), set()
        self.found, self.unread = found or {}, unread

    async def get(self, resource, _namespace, name):
        if (resource, name) not in self.found:
            raise ApiError(self.unread)
        return json.dumps(self.found[resource, name]).encode()

    async def apply(self, resource, _namespace, name, _body):
        if self.answers and (error := self.answers.pop(0)):
            raise error
        self.stored.add((resource, name))


CASES = {
    "at once": ([], set(WANTED)),
    "after an outage": ([Unreachable("down"), ApiError(503)], set(WANTED)),
    "after a failure halfway": ([None, ApiError(429)], set(WANTED)),
    "once its rights have arrived": ([ApiError(403)] * 20, set(WANTED)),
    "after a starting server's 404": ([None, ApiError(404)], set(WANTED)),
}


@pytest.mark.parametrize(("answers", "stored"), CASES.values(), ids=CASES.keys())
async def test_it_is_installed(answers, stored):
    api = Api(answers)
    await install_deletion_guard(api, asyncio.Event())
    assert api.stored == stored


BINDING = BINDINGS, "keep.acko.io"
ONLY_WARNS = {"spec": WANTED[BINDING]["spec"] | {"validationActions": ["Warn"]}}
FOUND = {
    "all are as wanted": ({"found": WANTED}, set()),
    "one is missing": ({"found": {k: v for k, v in WANTED.items() if k != BINDING}}, {BINDING}),
    "one was edited": ({"found": WANTED | {BINDING: ONLY_WARNS}}, {BINDING}),
    "they may be written but not read": ({"unread": 403}, set(WANTED)),
}


@pytest.mark.parametrize(("state", "written"), FOUND.values(), ids=FOUND.keys())
async def test_only_what_differs_is_written(state, written):
    api = Api([], **state)
    await install_deletion_guard(api, asyncio.Event())
    assert api.stored == written
