"""An AerospikeCluster or its template as cached: compact JSON, decoded only when it is needed."""

import contextlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw

from controller.api.limits import MAX_NESTING, nesting_faults
from controller.api.manifest.status import ClusterStatus
from controller.api.manifest.template import TemplateStatus
from controller.model.annotations import TAKE_OVER
from controller.model.dialect import ACKO, KIND, PLURAL, TEMPLATE_KIND, TEMPLATE_PLURAL, Dialect
from controller.observed.pods import Slim
from informers.nesting import depth_of
from informers.resource import Resource

TEMPLATES = Resource(ACKO.group, ACKO.version, TEMPLATE_PLURAL, TEMPLATE_KIND, namespaced=False)


def clusters_resource(dialect: Dialect) -> Resource:
    return Resource(dialect.group, dialect.version, PLURAL, KIND)


class ManifestMeta(Slim, frozen=True, kw_only=True):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    finalizers: tuple[str, ...] = ()


class Manifest(Slim, frozen=True, kw_only=True):
    metadata: ManifestMeta
    # Everything but the status and what changes with it. Equal if the user has changed nothing,
    # and no `fault` has come or gone.
    intent: bytes
    status_json: bytes
    template_name: str = ""
    rolled_out: bool = False  # its status says so, of this very generation
    asks_takeover: bool = False
    fault: str = ""  # why the stored object cannot be relied on: the field, the cause and the fix

    @property
    def status(self) -> dict[str, Any]:
        return _status(self.status_json)

    def document(self) -> dict[str, Any]:
        return self.with_status(self.status)

    def with_status(self, status: Mapping[str, Any]) -> dict[str, Any]:
        """Return the document with this status in place of the stored one."""
        document, _ = _intent(self.intent)
        return {**document, "status": status}


class _Manager(Slim, frozen=True, kw_only=True, omit_defaults=True):
    manager: str = ""
    operation: str = ""
    subresource: str = ""
    fields_v1: Raw = Raw(b"{}")


class _WholeMeta(ManifestMeta, frozen=True, kw_only=True):
    annotations: Mapping[str, str] = {}
    managed_fields: tuple[_Manager, ...] = ()


class _Whole(Slim, frozen=True, kw_only=True):
    api_version: str
    kind: str
    metadata: _WholeMeta
    spec: Raw = Raw(b"{}")
    status: Raw = Raw(b"{}")


class _TemplateRef(Slim, frozen=True, kw_only=True):
    name: str = ""


class _Spec(Slim, frozen=True, kw_only=True):
    template_ref: _TemplateRef | None = None


_whole = msgspec.json.Decoder(_Whole).decode
_spec = msgspec.json.Decoder(_Spec).decode
_status = msgspec.json.Decoder(dict[str, Any]).decode
_intent = msgspec.json.Decoder(tuple[dict[str, Any], str]).decode


def decode_manifest(raw: bytes) -> Manifest:
    """Decode whatever the API server can store. What is amiss is left out, and named in `fault`."""
    whole = _whole(raw)
    meta = whole.metadata
    faults: list[str] = []
    if depth_of(raw) > MAX_NESTING:
        faults += map(str, nesting_faults(msgspec.json.decode(raw)))
    try:
        reference = _spec(whole.spec).template_ref
    except msgspec.ValidationError as error:
        reference = None
        faults.append(f"spec: has a value of the wrong type ({error}); correct it")
    form = TemplateStatus if whole.kind == TEMPLATE_KIND else ClusterStatus
    status_json, rolled_out = bytes(whole.status), False
    try:
        status = msgspec.json.decode(status_json, type=form)
        if isinstance(status, ClusterStatus):
            rolled_out = (status.phase, status.observed_generation) == (
                "Completed",
                meta.generation,
            )
    except msgspec.ValidationError as error:
        status_json = _well_formed_part(status_json, form)
        faults.append(
            f"status: has a value of the wrong type ({error}); remove it with kubectl patch "
            "--subresource=status"
        )
    fault = "; ".join(faults)
    intent = {
        "apiVersion": whole.api_version,
        "kind": whole.kind,
        "metadata": {
            "name": meta.name,
            "namespace": meta.namespace,
            "uid": meta.uid,
            "generation": meta.generation,
            "annotations": meta.annotations,
            "managedFields": [m for m in meta.managed_fields if m.subresource != "status"],
        },
        "spec": whole.spec,
    }
    return Manifest(
        metadata=ManifestMeta(
            **{name: getattr(meta, name) for name in ManifestMeta.__struct_fields__}
        ),
        intent=msgspec.json.encode((intent, fault)),
        status_json=status_json,
        template_name=reference.name if reference else "",
        rolled_out=rolled_out,
        asks_takeover=meta.annotations.get(TAKE_OVER) == "true",
        fault=fault,
    )


def _well_formed_part(status_json: bytes, form: type[Any]) -> bytes:
    """Keep the fields that have the right type, so that a refusal can be written beside them."""
    status, kept = msgspec.json.decode(status_json), {}
    for key, value in status.items() if isinstance(status, dict) else ():
        with contextlib.suppress(msgspec.ValidationError):
            msgspec.convert({key: value}, form)
            kept[key] = value
    return msgspec.json.encode(kept)
