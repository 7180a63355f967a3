"""Installing the policy that keeps the CRDs, on an API server that fails in chosen ways."""

import asyncio

import pytest

from controller.admission.deletion_guard import BINDINGS, POLICIES, install_deletion_guard
from informers.errors import ApiError, Unreachable

pytestmark = pytest.mark.looptime


class Api:
    def __init__(self, answers):
        self.answers, self.stored = list(answers), set()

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
