"""The admission policies that keep an uninstall, or a slip, from deleting databases.

Deleting a CRD or a namespace deletes the clusters in it, and `kubectl delete` removes whatever
`kubectl apply` made, policies included. So these are in no manifest of the install: the
operator makes them, and they outlive it.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec
import structlog

from controller.api.schema.crd import KEEP
from controller.model.dialect import DIALECTS, KIND, PLURAL, Dialect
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

_Objects = list[tuple[Resource, dict[str, Any]]]

log = structlog.get_logger(__name__)


def build_deletion_guard() -> list[tuple[Resource, dict[str, Any]]]:
    """Build the policies and their bindings, which are the same for every release.

    They spell out the API server's defaults, so that what is stored compares as equal.
    """
    return [
        *_keep(),
        *_protect(),
        *(each for d in DIALECTS.values() for each in _protect_around(d)),
    ]


def _keep() -> _Objects:
    """Keep the CRDs. It does not ask whether clusters exist: a policy sees one namespace only."""
    message = (
        "'It is kept, as any Aerospike databases in it would be deleted too. To delete it all the "
        "same, first run `kubectl label ' + request.resource.resource + ' ' "
        f"+ oldObject.metadata.name + ' {KEEP}-`.'"
    )
    kinds = ("apiextensions.k8s.io", "customresourcedefinitions"), ("", "namespaces")
    return _policy(NAME, kinds, "false", message, selector={"matchLabels": {KEEP: "true"}})


def _protect() -> _Objects:
    """Refuse to delete a cluster that has `deletionProtection`, unless its namespace is going."""
    allowed = f"!{_is_protected('oldObject')} || has(namespaceObject.metadata.deletionTimestamp)"
    message = "'It has spec.deletionProtection. To delete it, first set that to false.'"
    return _policy("protect.acko.io", [(group, PLURAL) for group in DIALECTS], allowed, message)


def _protect_around(dialect: Dialect) -> _Objects:
    """Refuse to delete the namespace of such a cluster, which would take its pods and claims."""
    message = (
        "'The AerospikeCluster ' + params.metadata.name + ' in it has spec.deletionProtection. To "
        "delete it, first set that to false.'"
    )
    name, kinds = f"protect-namespaces.{dialect.group}", [("", "namespaces")]
    policy, binding = _policy(name, kinds, f"!{_is_protected('params')}", message)
    # It is asked about every namespace, also where this group's CRD is not installed.
    policy[1]["spec"] |= {
        "failurePolicy": "Ignore",
        "paramKind": {"apiVersion": dialect.api_version, "kind": KIND},
    }
    binding[1]["spec"]["paramRef"] = {"parameterNotFoundAction": "Allow", "selector": {}}
    return [policy, binding]


def _is_protected(subject: str) -> str:
    return f"{subject}.?spec.?deletionProtection.orValue(false)"


def _policy(
    name: str,
    kinds: Iterable[tuple[str, str]],
    allowed: str,
    message: str,
    selector: dict[str, Any] | None = None,
) -> _Objects:
    rules = [
        {
            "apiGroups": [group],
            "apiVersions": ["*"],
            "resources": [kind],
            "operations": ["DELETE"],
            "scope": "*",
        }
        for group, kind in kinds
    ]
    specs = {
        POLICIES: {
            "matchConstraints": {
                "matchPolicy": "Equivalent",
                "namespaceSelector": {},
                "objectSelector": selector or {},
                "resourceRules": rules,
            },
            "validations": [
                {"expression": allowed, "reason": "Forbidden", "messageExpression": message}
            ],
        },
        BINDINGS: {"policyName": name, "validationActions": ["Deny"]},
    }
    return [
        (
            resource,
            {
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "metadata": {"name": name},
                "spec": spec,
            },
        )
        for resource, spec in specs.items()
    ]


async def install_deletion_guard(client: Client, tried: asyncio.Event) -> None:
    """Apply the policy until the API server takes it, and set `tried` after the first attempt.

    A refusal is retried slowly: rights may arrive late, and a starting server says 403 and 404. An
    operator with no cluster-scoped rights is always refused, so that is logged only once.
    """
    refused_before = False
    while True:
        try:
            for resource, body in build_deletion_guard():
                if not await _is_stored(client, resource, body):
                    await client.apply(resource, "", body["metadata"]["name"], body)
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
        stored = msgspec.json.decode(await client.get(resource, "", wanted["metadata"]["name"]))[
            "spec"
        ]
    except ApiError as error:
        if error.status in (403, 404):
            return False
        raise
    return all(stored.get(key) == value for key, value in wanted["spec"].items())
