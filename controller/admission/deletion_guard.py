"""The admission policy that keeps an uninstall from deleting databases.

Deleting a CRD or a namespace deletes the clusters in it, and `kubectl delete` removes whatever
`kubectl apply` made, policies included. So this policy is in no manifest of the install: the
operator makes it, and it outlives the operator.
"""

import asyncio
from typing import Any

import msgspec
import structlog

from controller.api.schema.crd import KEEP
from informers.client import ApiError, Client, KubernetesError
from informers.resource import Resource

NAME = "keep.acko.io"
RETRY_SECONDS = 5
RETRY_REFUSED_SECONDS = 60

_GROUP = "admissionregistration.k8s.io"
POLICIES = Resource(
    _GROUP, "v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy", namespaced=False
)
BINDINGS = Resource(
    _GROUP,
    "v1",
    "validatingadmissionpolicybindings",
    "ValidatingAdmissionPolicyBinding",
    namespaced=False,
)

log = structlog.get_logger(__name__)


def build_deletion_guard() -> dict[Resource, dict[str, Any]]:
    """Build the policy and its binding, which are the same for every release.

    It does not ask whether clusters exist, as a policy can look into only one namespace. It spells
    out the API server's defaults, so that what is stored compares as equal.
    """
    rules = [
        {
            "apiGroups": [group],
            "apiVersions": ["*"],
            "resources": [kind],
            "operations": ["DELETE"],
            "scope": "*",
        }
        for group, kind in (
            ("apiextensions.k8s.io", "customresourcedefinitions"),
            ("", "namespaces"),
        )
    ]
    message = (
        "'It is kept, as any Aerospike databases in it would be deleted too. To delete it all the "
        "same, first run `kubectl label ' + request.resource.resource + ' ' "
        f"+ oldObject.metadata.name + ' {KEEP}-`.'"
    )
    specs = {
        POLICIES: {
            "matchConstraints": {
                "matchPolicy": "Equivalent",
                "namespaceSelector": {},
                "objectSelector": {"matchLabels": {KEEP: "true"}},
                "resourceRules": rules,
            },
            "validations": [
                {"expression": "false", "reason": "Forbidden", "messageExpression": message}
            ],
        },
        BINDINGS: {"policyName": NAME, "validationActions": ["Deny"]},
    }
    return {
        resource: {
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": {"name": NAME},
            "spec": spec,
        }
        for resource, spec in specs.items()
    }


async def install_deletion_guard(client: Client, tried: asyncio.Event) -> None:
    """Apply the policy until the API server takes it, and set `tried` after the first attempt.

    A refusal is retried slowly: rights may arrive late, and a starting server says 403 and 404. An
    operator with no cluster-scoped rights is always refused, so that is logged only once.
    """
    refused_before = False
    while True:
        try:
            for resource, body in build_deletion_guard().items():
                if not await _is_stored(client, resource, body):
                    await client.apply(resource, "", NAME, body)
            return
        except KubernetesError as error:
            refused = isinstance(error, ApiError) and error.status in (403, 404, 422)
            if not refused:
                log.warning("cannot guard the CRDs against deletion yet", error=str(error))
            elif not refused_before:
                log.warning(
                    "cannot guard the CRDs against deletion; unless that is done, have an "
                    "administrator apply deploy/manifests/keep.yaml",
                    error=str(error),
                )
            refused_before |= refused
        finally:
            tried.set()
        await asyncio.sleep(RETRY_REFUSED_SECONDS if refused else RETRY_SECONDS)


async def _is_stored(client: Client, resource: Resource, wanted: dict[str, Any]) -> bool:
    """Whether applying it would change nothing. One that we may not read counts as missing."""
    try:
        stored = msgspec.json.decode(await client.get(resource, "", NAME))["spec"]
    except ApiError as error:
        if error.status in (403, 404):
            return False
        raise
    return all(stored.get(key) == value for key, value in wanted["spec"].items())
