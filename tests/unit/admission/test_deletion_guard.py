"""Installing the policy that keeps the CRDs, on an API server that fails in chosen ways."""

import asyncio
import json

import pytest

from controller.admission.deletion_guard import (
    BINDINGS,
    POLICIES,
    build_deletion_guard,
    install_deletion_guard,
)
from informers.errors import ApiError, Unreachable

pytestmark = pytest.mark.looptime


class Api:
    def __init__(self, answers, found=None, unread=404):
        self.answers, self.stored = list(answers), set()
        self.found, self.unread = found or {}, unread

    async def get(self, resource, _namespace, _name):
        if resource not in self.found:
            raise ApiError(self.unread)
        return json.dumps(self.found[resource]).encode()

    async def apply(self, resource, _namespace, _name, _body):
        if self.answers and (error := self.answers.pop(0)):
            raise error
        self.stored.add(resource)


CASES = {
    "at once": ([], {POLICIES, BINDINGS}),
    "after an outage": ([Unreachable("down"), ApiError(503)], {POLICIES, BINDINGS}),
    "after a failure halfway": ([None, ApiError(429)], {POLICIES, BINDINGS}),
    "once its rights have arrived": ([ApiError(403)] * 20, {POLICIES, BINDINGS}),
    "after a starting server's 404": ([None, ApiError(404)], {POLICIES, BINDINGS}),
}


@pytest.mark.parametrize(("answers", "stored"), CASES.values(), ids=CASES.keys())
async def test_it_is_installed(answers, stored):
    api = Api(answers)
    await install_deletion_guard(api, asyncio.Event())
    assert api.stored == stored


WANTED = build_deletion_guard()
ONLY_WARNS = {"spec": WANTED[BINDINGS]["spec"] | {"validationActions": ["Warn"]}}
FOUND = {
    "both are as wanted": ({"found": WANTED}, set()),
    "one is missing": ({"found": {POLICIES: WANTED[POLICIES]}}, {BINDINGS}),
    "one was edited": ({"found": WANTED | {BINDINGS: ONLY_WARNS}}, {BINDINGS}),
    "they may be written but not read": ({"unread": 403}, {POLICIES, BINDINGS}),
}


@pytest.mark.parametrize(("state", "written"), FOUND.values(), ids=FOUND.keys())
async def test_only_what_differs_is_written(state, written):
    api = Api([], **state)
    await install_deletion_guard(api, asyncio.Event())
    assert api.stored == written
