"""The CustomResourceDefinitions, generated from the manifest types.

They hold no defaults, so a stored spec is exactly what its user wrote. Every object in a spec
keeps unknown fields: many clients let the API server drop them without a word, and a misspelt
`storage` would then be a cluster without disks. Kept, they are refused by name.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from controller.api.backups.kinds import BACKUP_KINDS, BackupKind
from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.fields import Declaration
from controller.api.manifest.status import ClusterStatus, mirrored_name
from controller.api.manifest.template import TemplateSpec, TemplateStatus
from controller.api.schema.cel import Rule, rules_for
from controller.api.shape import Shape, shape_of
from controller.model.backup import BACKUP, RESTORE
from controller.model.dialect import (
    ACKO,
    ASDB,
    DIALECTS,
    KIND,
    PLURAL,
    TEMPLATE_KIND,
    TEMPLATE_PLURAL,
    Dialect,
)

Schema = dict[str, Any]

# On a CRD or a namespace, which `admission/deletion_guard.py` then keeps from being deleted.
KEEP = "acko.io/keep"

_OPEN = {"x-kubernetes-preserve-unknown-fields": True}
_BOUNDS = {"string": ("minLength", "maxLength"), "list": ("minItems", "maxItems")}
_NOTES = {"enterprise": " Enterprise only.", "artefact": " Accepted and ignored."}
_PURPOSES = {BACKUP: "Backups of a cluster, once or on a schedule.", RESTORE: "One restore."}
_FIXED_ONCE_STARTED = {
    "rule": "!has(oldSelf.status) || !has(oldSelf.status.startedAt) || self.spec == oldSelf.spec",
    "message": "a restore runs once, and this one has started; delete it and create another",
}


def build_crds(groups: Sequence[str]) -> list[dict[str, Any]]:
    crds = [_cluster_crd(DIALECTS[group]) for group in groups]
    if ACKO.group in groups:
        crds.append(_template_crd())
    return crds + [_backup_crd(kind) for kind in BACKUP_KINDS.values() if kind.group in groups]


def kept_metadata(name: str) -> dict[str, Any]:
    """Build the metadata of what no tool may delete in passing, as clusters would go with it."""
    annotations = {
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    }
    return {"name": name, "labels": {KEEP: "true"}, "annotations": annotations}


def describe(declaration: Declaration) -> str:
    return declaration.description + _NOTES.get(declaration.handling, "")


def _cluster_crd(dialect: Dialect) -> dict[str, Any]:
    rules = rules_for(dialect)
    spec_shape = shape_of(ClusterSpec, dialect.group)
    status = _schema(shape_of(ClusterStatus, dialect.group), {}, keep_unknown=False)
    if dialect is ASDB:
        for name in spec_shape.fields:
            mirror = {"description": f"spec.{name} as last rolled out.", **_OPEN}
            status["properties"].setdefault(mirrored_name(name), mirror)
    root = _root("An Aerospike cluster.", _schema(spec_shape, rules, keep_unknown=True), status)
    root["x-kubernetes-validations"] = rules["ClusterDocument"]
    scale = {
        "specReplicasPath": ".spec.size",
        "statusReplicasPath": ".status.size",
        "labelSelectorPath": ".status.selector",
    }
    age = _column("Age", "date", ".metadata.creationTimestamp")
    phase = _column("Phase", "string", ".status.phase")
    reason = _column("Reason", "string", ".status.reason")
    in_words = _column("PhaseReason", "string", ".status.phaseReason", wide=True)
    state = [
        _column("Ready", "string", ".status.health"),
        _column("Version", "string", ".status.version"),
        _column("Used", "string", ".status.fullest"),
    ]
    if dialect is ACKO:
        columns = [
            *state,
            phase,
            age,
            _column("Available", "string", '.status.conditions[?(@.type=="Available")].status'),
            _column("Image", "string", ".spec.image", wide=True),
            _column("ObservedGen", "integer", ".status.observedGeneration", wide=True),
            in_words,
            _column("AS-Size", "integer", ".status.aerospikeClusterSize", wide=True),
            reason,
        ]
    else:
        columns = [
            _column("Size", "integer", ".spec.size"),
            *state,
            _column("Image", "string", ".spec.image", wide=True),
            _column("MultiPodPerHost", "boolean", ".spec.podSpec.multiPodPerHost", wide=True),
            _column("HostNetwork", "boolean", ".spec.podSpec.hostNetwork", wide=True),
            age,
            phase,
            in_words,
            reason,
        ]
    names = _names(KIND, PLURAL) | ({"shortNames": ["asc"]} if dialect is ACKO else {})
    return _crd(dialect, names, "Namespaced", root, columns, {"status": {}, "scale": scale})


def _template_crd() -> dict[str, Any]:
    root = _root(
        "Settings that AerospikeClusters can share.",
        _schema(shape_of(TemplateSpec, ACKO.group), {}, keep_unknown=True),
        _schema(shape_of(TemplateStatus, ACKO.group), {}, keep_unknown=False),
    )
    columns = [
        _column("Age", "date", ".metadata.creationTimestamp"),
        _column("AntiAffinity", "string", ".spec.scheduling.podAntiAffinityLevel"),
        _column("StorageClass", "string", ".spec.storage.storageClassName", wide=True),
        _column("Description", "string", ".spec.description", wide=True),
    ]
    names = _names(TEMPLATE_KIND, TEMPLATE_PLURAL) | {"shortNames": ["asct"]}
    return _crd(ACKO, names, "Cluster", root, columns, {"status": {}})


def _backup_crd(kind: BackupKind) -> dict[str, Any]:
    root = _root(
        _PURPOSES.get(kind.kind, "Storage and policies for backups and restores."),
        _schema(shape_of(kind.spec, kind.group), {}, keep_unknown=True),
        _schema(shape_of(kind.status, kind.group), {}, keep_unknown=False),
    )
    names, columns = _names(kind.kind, kind.plural), [_column("Phase", "string", ".status.phase")]
    if kind.group == ACKO.group:
        names["shortNames"] = ["asb" if kind.kind == BACKUP else "asr"]
        columns.insert(0, _column("Cluster", "string", ".spec.cluster"))
    if kind.kind == BACKUP:
        columns += [
            _column("Last Success", "date", ".status.lastSuccess.time"),
            _column("Next Run", "string", ".status.nextRun"),
            _column("Kept", "integer", ".status.backupCount"),
        ]
    if kind.kind == RESTORE:
        columns.append(_column("Records", "integer", ".status.records.inserted"))
        root["x-kubernetes-validations"] = [_FIXED_ONCE_STARTED]
    if kind.kind in _PURPOSES:
        columns.append(_column("Reason", "string", ".status.reason"))
    columns.append(_column("Age", "date", ".metadata.creationTimestamp"))
    columns.append(_column("PhaseReason", "string", ".status.phaseReason", wide=True))
    return _crd(kind, names, "Namespaced", root, columns, {"status": {}})


def _crd(
    dialect: Dialect | BackupKind,
    names: Schema,
    scope: str,
    root: Schema,
    columns: list[Schema],
    subresources: Schema,
) -> dict[str, Any]:
    version = {
        "name": dialect.version,
        "served": True,
        "storage": True,
        "subresources": subresources,
        "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": root},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": kept_metadata(f"{names['plural']}.{dialect.group}"),
        "spec": {"group": dialect.group, "scope": scope, "names": names, "versions": [version]},
    }


def _names(kind: str, plural: str) -> Schema:
    return {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()}


def _column(name: str, kind: str, path: str, *, wide: bool = False) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


def _root(description: str, spec: Schema, status: Schema) -> Schema:
    return {
        "description": description,
        "type": "object",
        "required": ["spec"],
        **_OPEN,
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": {"description": "What is wanted.", **spec},
            "status": {"description": "What the operator last saw.", **status},
        },
    }


def _schema(shape: Shape, rules: Mapping[str, list[Rule]], *, keep_unknown: bool) -> Schema:
    schema: Schema = {"description": describe(shape.declaration)} if shape.declaration else {}
    if shape.kind == "any":
        return schema | _OPEN
    if shape.embedded or (shape.kind == "map" and shape.item and shape.item.kind == "any"):
        return schema | {"type": "object"} | _OPEN

    if shape.kind == "object":
        schema["type"] = "object"
        schema |= _OPEN if keep_unknown else {}
        if required := [name for name, field in shape.fields.items() if field.required]:
            schema["required"] = required
        schema["properties"] = {
            name: _schema(field, rules, keep_unknown=keep_unknown)
            for name, field in shape.fields.items()
        }
        if shape.name in rules:
            schema["x-kubernetes-validations"] = rules[shape.name]
    elif shape.item:
        kind, key = (
            ("array", "items") if shape.kind == "list" else ("object", "additionalProperties")
        )
        schema |= {"type": kind, key: _schema(shape.item, rules, keep_unknown=keep_unknown)}
    elif shape.kind in ("int-or-string", "quantity"):
        schema["x-kubernetes-int-or-string"] = True
    else:
        schema["type"] = shape.kind

    if shape.choices:
        schema["enum"] = list(shape.choices)
    if limits := shape.limits:
        keys = _BOUNDS.get(shape.kind, ("minimum", "maximum"))
        bounds = zip(
            (*keys, "pattern"), (limits.least, limits.most, limits.pattern or None), strict=True
        )
        schema |= {key: value for key, value in bounds if value is not None}
    return schema
