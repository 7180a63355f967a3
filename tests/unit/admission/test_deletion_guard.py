"""Installing the policy that keeps the CRDs, on an API server that fails in chosen ways."""

import pytest

from controller.admission import deletion_guard
from controller.admission.deletion_guard import BINDINGS, POLICIES, install_deletion_guard
from informers.errors import ApiError, Unreachable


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
    "not without the rights, and that is no crash": ([ApiError(403)], set()),
}


@pytest.mark.parametrize(("answers", "stored"), CASES.values(), ids=CASES.keys())
async def test_it_is_installed(monkeypatch, answers, stored):
    monkeypatch.setattr(deletion_guard, "RETRY_SECONDS", 0)
    api = Api(answers)
    await install_deletion_guard(api)
    assert api.stored == stored
