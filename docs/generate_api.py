"""Prints the API reference: `python docs/generate_api.py > docs/api.md`."""

from collections.abc import Iterator

from controller.admission import server
from controller.api import reader
from controller.api.conform import MAX_DEPTH
from controller.api.limits import MAX_NESTING, MAX_SPEC_BYTES
from controller.api.manifest.backup import BackupSpec, RestoreSpec
from controller.api.manifest.backup_status import BackupStatus, RestoreStatus
from controller.api.manifest.cluster import MAX_RACKS, ClusterSpec
from controller.api.manifest.status import ClusterStatus
from controller.api.manifest.storage import MAX_VOLUMES
from controller.api.manifest.template import TemplateSpec, TemplateStatus
from controller.api.report import MAX_FINDINGS
from controller.api.resolve.mounts import RESERVED_DIRECTORY
from controller.api.resolve.racks import MAX_SET_NAME
from controller.api.resolve.storage import RESERVED_PREFIX
from controller.api.schema.crd import describe
from controller.api.shape import Shape, shape_of
from controller.database.client.wire import MAX_REPLY_SIZE
from controller.model import annotations
from controller.model.dialect import ACKO, ASDB
from informers.lines import LONGEST_LINE

INTRODUCTION = f"""\
# API reference

<!-- Generated from the types: python docs/generate_api.py > docs/api.md -->

`AerospikeCluster` is served as `{ACKO.api_version}` (short name `asc`) and as `{ASDB.api_version}`.
`AerospikeClusterTemplate` (`asct`, cluster-scoped) is in `{ACKO.group}` only.

- `AerospikeBackup` (`asb`) and `AerospikeRestore` (`asr`) are listed as `{ACKO.group}` has them.
  [Backups](backup.md#akos-kinds) has the kinds of `{ASDB.group}`.
- In `{ASDB.group}`, a cluster's status also holds a copy of each spec field as last rolled out.
- A field marked *acko* or *asdb* exists only in that group. `*` marks a required one.
- *Enterprise only* fields are refused with a Community image.
- Defaults are never written into your spec.
- An unknown field is an error that names the likely one. The API server stores it; the webhook
  refuses it, and without the webhook the cluster gets `phase: Error` and its pods are left alone.
- Types in *italics* are Kubernetes' own.
- The `effective*` fields of manifests exported from another operator are accepted and ignored.

Check a manifest offline with `aerospike-operator validate FILE...`, see its objects with
`aerospike-operator render FILE...`, and [preview an edit](plan.md) with
`aerospike-operator plan OLD NEW`.

## Annotations

| On a cluster | Meaning |
|---|---|
| `{annotations.AUTOSCALER_MIN}`, `{annotations.AUTOSCALER_MAX}` | Together, they hand the size \
to an autoscaler that writes through `/scale`. Leave out `spec.size` and `overrides.size`. |
| `{annotations.ALLOW_DATA_LOSS}` | `"true"` lets one edit or step go ahead that is held because \
it loses records. |
| `{annotations.MAINTENANCE_UNTIL}` | A time until which restarts and removals wait for no window. |
| `{annotations.RECORDS_CHECKED}` | A time up to which you have dealt with records that \
[may be lost or back](safety.md#warnings-that-stay). |
| `{annotations.RESYNC_TEMPLATE}` | `"true"` takes a new copy of the template. |
| `{annotations.TAKE_OVER}` | `"true"` has a paused cluster of AKO or ACKO \
[taken over](takeover.md). |
| `{annotations.BACKUP_NAMESPACES}` | The namespaces, separated by commas, whose backups and \
restores may name this cluster. |

## Edits that are refused

| Edit | Instead |
|---|---|
| Adding, removing or shrinking a persistent volume, or changing its class, mode, access modes or \
selector | Give the rack a new `revision` in the same edit |
| Another edition, `cluster-name`, heartbeat or fabric port, or `strong-consistency` | \
Create a new cluster or namespace |
| A smaller `filesize` | Use new files or a new `revision` |
| Moving a device or file between namespaces | Take it out in one edit and reuse it in the next |
| Changing an operation | Give it a new `id` |
| Removing `aerospikeAccessControl`, or giving a `PKIOnly` user a password | \
Keep it; add another user |

## Limits

| What | Limit |
|---|---|
| A file | {reader.MAX_BYTES // 2**20} MiB, and {reader.MAX_VALUES:,} keys and values |
| Nesting of a file, or of a stored cluster or template | {MAX_NESTING} levels |
| Nesting of a free-form map, such as `aerospikeConfig` | {MAX_DEPTH} levels |
| Values that YAML aliases repeat, in a file | {reader.MAX_ALIASED_VALUES:,} |
| The `spec` of a cluster or a template, as JSON | {MAX_SPEC_BYTES // 2**10} KiB |
| Racks | {MAX_RACKS} |
| Volumes in a storage section | {MAX_VOLUMES} |
| `<cluster>-<rack id>[-<revision>]` | {MAX_SET_NAME} characters |
| Findings listed for one manifest | {MAX_FINDINGS} |
| A request to the webhook | {server.MAX_BYTES // 2**20} MiB |
| One event of a Kubernetes watch | {LONGEST_LINE // 2**20} MiB |
| A server's reply to an info request | {MAX_REPLY_SIZE // 2**20} MiB |
| Reserved | Volume names `{RESERVED_PREFIX}*`, server mounts or a work directory under \
`{RESERVED_DIRECTORY}`, \
and the operator's container names, labels and annotations |
"""

_GROUP_NOTES = {"": "", ACKO.group: " *acko*", ASDB.group: " *asdb*"}
# Types whose Python names would be ambiguous here.
_TITLES = {"ClusterSpec": "spec", "ClusterStatus": "status"}


def render_reference() -> str:
    types: dict[str, dict[str, Shape]] = {}
    parts = [INTRODUCTION]
    for heading, roots in (
        ("AerospikeCluster", (ClusterSpec,)),
        ("AerospikeClusterTemplate", (TemplateSpec, TemplateStatus)),
        ("AerospikeCluster status", (ClusterStatus,)),
        ("AerospikeBackup and AerospikeRestore", (BackupSpec, RestoreSpec)),
        ("Their status", (BackupStatus, RestoreStatus)),
    ):
        known = set(types)
        for root in roots:
            for group in (ACKO.group, ASDB.group):
                _collect(shape_of(root, group), types)
        parts.append(f"## {heading}\n")
        parts += ("\n".join(_table(name, types[name])) for name in types if name not in known)
    return "\n".join(parts)


def _collect(shape: Shape, types: dict[str, dict[str, Shape]]) -> None:
    if shape.item:
        _collect(shape.item, types)
    elif shape.kind == "object" and not shape.embedded:
        types.setdefault(shape.name, {}).update(shape.fields)
        for field in shape.fields.values():
            if field.name != "TemplateSpec":  # it has a section of its own
                _collect(field, types)


def _table(name: str, fields: dict[str, Shape]) -> Iterator[str]:
    yield f"### {_TITLES.get(name, name)}\n\n| Field | Type | Meaning |\n|---|---|---|"
    for key, field in fields.items():
        assert field.declaration
        if field.declaration.handling != "artefact":
            label = f"`{key}`" + "\\*" * field.required + _GROUP_NOTES[field.declaration.only]
            meaning = describe(field.declaration).replace("<", "&lt;")
            yield f"| {label} | {_type(field)} | {meaning} |"
    yield ""


def _type(shape: Shape) -> str:
    if shape.choices:
        return ", ".join(f"`{choice}`" for choice in shape.choices)
    if shape.kind == "object":
        return f"*{shape.name}*" if shape.embedded else f"[{shape.name}](#{shape.name.lower()})"
    if shape.item:
        return shape.kind if shape.item.kind == "any" else f"{shape.kind} of {_type(shape.item)}"
    limits = shape.limits
    if shape.kind == "integer" and limits and (limits.most or 0) < 2**31 - 1:
        return f"{limits.least} to {limits.most}"
    return 'integer or `"N%"`' if shape.kind == "int-or-string" else shape.kind


if __name__ == "__main__":
    print(render_reference(), end="")
