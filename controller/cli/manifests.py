"""Loads manifests from files for the offline commands, and prints what is wrong with them."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct
from msgspec.structs import replace

from controller.api.backups.document import ParsedRuns, name_of, namespace_of
from controller.api.backups.kinds import BACKUP_KINDS, BackupKind
from controller.api.parse import parse_applied, parse_cluster, parse_template, with_size
from controller.api.reader import MAX_BYTES, ManifestError, read_documents
from controller.api.report import closest
from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.output import complain
from controller.model.cluster import Cluster, Json
from controller.model.dialect import ACKO, DIALECTS, KIND, TEMPLATE_KIND
from controller.model.findings import Finding

FILES_HELP = "a YAML or JSON file, a directory of them, or - for standard input"


class Manifests(Struct, frozen=True):
    clusters: tuple[Cluster, ...]
    templates: Json  # their specs, by name
    # Exports whose spec is not rolled out, so that what was stands in. By namespace and name.
    behind: frozenset[tuple[str, str]] = frozenset()
    runs: tuple[tuple[Json, ParsedRuns], ...] = ()  # the objects of the backup kinds
    unreadable: frozenset[tuple[str, str]] = frozenset()  # exports that are held for their ledger


class _Printer:
    def __init__(self, *, warn: bool) -> None:
        self.errors = 0
        self._warns = warn

    def error(self, message: str) -> None:
        self.errors += 1
        complain("error", message)

    def warn(self, message: str) -> None:
        if self._warns:
            complain("warning", message)

    def findings(self, where: str, findings: Iterable[Finding]) -> None:
        for finding in findings:
            (self.warn if finding.warning else self.error)(f"{where}: {finding}")


def load_manifests(
    paths: Sequence[str],
    *,
    namespace: str = "default",
    warn: bool = True,
    applied: bool = False,
    notes: bool = False,
) -> Manifests:
    """Prints every finding to stderr, then raises CommandError if any was an error.

    Templates are looked up among all the files. `namespace` is for clusters that name none.
    With `applied`, an export gives what its status records as rolled out, whatever its spec is.
    """
    printer = _Printer(warn=warn)
    documents = list(_our_documents(paths, printer))
    templates: dict[str, Any] = {}
    for where, document in documents:
        if document["kind"] == TEMPLATE_KIND:
            printer.findings(where, parse_template(document))
            name = str(dig(document, "metadata", "name"))
            if templates.setdefault(name, document.get("spec")) != document.get("spec"):
                printer.error(f"{where}: another template has this name; keep one")

    clusters: list[tuple[str, Cluster]] = []
    behind, applied_templates = set(), {}
    for where, document in documents:
        if document["kind"] == KIND:
            if isinstance(metadata := document.get("metadata"), dict):
                metadata["namespace"] = metadata.get("namespace") or namespace
            parsed = parse_cluster(document, template=_template_of(document, templates))
            if applied and (running := _rolled_out_instead(document, parsed.cluster)):
                clusters.append((where, running))
                behind.add((running.namespace, running.name))
                if template := dig(document, "status", "appliedTemplate"):
                    applied_templates[str(dig(document, "spec", "templateRef", "name"))] = template
                continue
            printer.findings(where, parsed.findings)
            for note in parsed.notes if notes else ():
                complain("note", f"{where}: {note}")
            if parsed.cluster:
                clusters.append((where, parsed.cluster))
    _check_names(clusters, printer)
    runs = tuple(_runs([each for each in documents if _backup_kind(each[1])], namespace, printer))

    if printer.errors:
        raise CommandError(
            f"{printer.errors} {'fault' if printer.errors == 1 else 'faults'} to fix"
        )
    if not documents:
        raise CommandError(
            f"no {KIND}, template or backup in {', '.join(paths)}; check the file names"
        )
    found = tuple(cluster for _, cluster in clusters)
    unreadable = frozenset(
        (namespace_of(document), name_of(document))
        for _, document in documents
        if dig(document, "status", "reason") == "LedgerUnreadable"
    )
    return Manifests(found, templates | applied_templates, frozenset(behind), runs, unreadable)


def print_yaml(objects: Iterable[Json]) -> None:
    """As ASCII, which reads back the same whatever the terminal's encoding."""
    yaml.dump_all(
        objects, sys.stdout, Dumper=_Dumper, sort_keys=False, explicit_start=True, width=100
    )


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Quotes what kubectl would take for a boolean or a number, though PyYAML would not.
        ambiguous = text in ("y", "Y", "n", "N") or text[:1] in tuple("+-.0123456789")
        style = "|" if "\n" in text else "'" if ambiguous else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _our_documents(paths: Sequence[str], printer: _Printer) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in dict.fromkeys(file for given in paths for file in _files(given)):
        source = "stdin" if path == "-" else path
        try:
            documents = read_documents(_read(path), source, warn=printer.warn)
        except OSError as error:
            printer.error(f"{source}: {error.strerror}; check the path")
            continue
        except ManifestError as error:
            printer.error(str(error))
            continue
        if not documents:
            printer.warn(f"{source}: is empty, or has only comments")
        for number, document in enumerate(documents, 1):
            name = dig(document, "metadata", "name")
            named = isinstance(name, str) and name and name.isprintable()
            where = f"{source}: {name[:80] if named else f'object {number}'}"
            if fault := _type_fault(document):
                printer.error(f"{where}: {fault}")
            elif document["kind"] in (KIND, TEMPLATE_KIND) or _backup_kind(document):
                yield where, document


def _files(path: str) -> list[str]:
    try:
        if path != "-":
            files = sorted(Path(path).iterdir())
            return [str(file) for file in files if file.suffix in (".yaml", ".yml", ".json")]
    except OSError:
        pass  # no directory; reading it says what else may be wrong
    return [path]


def _read(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)


def _type_fault(document: Json) -> str:
    """Other kinds are skipped, so a slip in one of ours must not pass for another kind."""
    kind, api_version = document.get("kind"), document.get("apiVersion")
    if not kind or not isinstance(kind, str):
        return f"kind: is required; set it to {KIND} if this is a cluster"
    if not api_version or not isinstance(api_version, str):
        return (
            "apiVersion: is required; a cluster's is "
            f"{' or '.join(d.api_version for d in DIALECTS.values())}"
        )
    if kind == TEMPLATE_KIND and api_version != ACKO.api_version:
        return f"apiVersion: templates exist only in {ACKO.api_version}; use that"
    group = api_version.partition("/")[0]
    if of_backups := BACKUP_KINDS.get((group, kind)):
        served = of_backups.api_version
        return "" if api_version == served else f"apiVersion: this kind's is {served}; use that"
    if kind not in (KIND, TEMPLATE_KIND) and group in DIALECTS:
        others = (name for of_group, name in BACKUP_KINDS if of_group == group)
        meant = closest(kind, (KIND, TEMPLATE_KIND, *others), cutoff=0.85)
        if meant or api_version.startswith(ACKO.group):
            return f"kind: {kind!r:.60} is unknown; did you mean {meant or KIND!r}?"
    return ""


def _backup_kind(document: Json) -> BackupKind | None:
    return BACKUP_KINDS.get((document["apiVersion"].partition("/")[0], document["kind"]))


def _runs(
    documents: Sequence[tuple[str, dict[str, Any]]], namespace: str, printer: _Printer
) -> Iterator[tuple[Json, ParsedRuns]]:
    """Parse each with the others that are given. What it names need not be among them."""
    found: dict[tuple[str, str, str], dict[str, Json]] = defaultdict(dict)
    for _, document in documents:
        if isinstance(metadata := document.get("metadata"), dict):
            metadata["namespace"] = metadata.get("namespace") or namespace
        place = document["apiVersion"], namespace_of(document), document["kind"]
        found[place][name_of(document)] = document
    for where, document in documents:
        kind, own = _backup_kind(document), namespace_of(document)
        assert kind is not None
        beside = {name: found[kind.api_version, own, name] for _, name in BACKUP_KINDS}
        parsed = kind.parse(document, beside.__getitem__)
        printer.findings(where, parsed.findings)
        if parsed.missing:
            printer.warn(f"{where}: is checked only in part. Among these files: {parsed.missing}")
        yield document, parsed


def _template_of(document: Json, templates: Json) -> Any:
    name = str(dig(document, "spec", "templateRef", "name"))
    if name in templates:
        return templates[name] or {}
    snapshot = dig(document, "status", "templateSnapshot")  # in an exported cluster
    return dig(snapshot, "spec") if dig(snapshot, "name") == name else None


def _rolled_out_instead(document: Json, wanted: Cluster | None) -> Cluster | None:
    """What an export's status records, if its spec is invalid or asks for something else."""
    running = parse_applied(document)
    if running is None or wanted is None:
        return running
    running = replace(
        with_size(running, wanted.size) if wanted.autoscaling else running,
        generation=wanted.generation,
        allow_data_loss=wanted.allow_data_loss,
        autoscaling=wanted.autoscaling,
        paused=wanted.paused,
        open_until=wanted.open_until,
        checked_until=wanted.checked_until,
        backup_namespaces=wanted.backup_namespaces,
    )
    return None if running == wanted else running


def _check_names(clusters: Sequence[tuple[str, Cluster]], printer: _Printer) -> None:
    """Versions of one cluster may be given together; different clusters must not collide."""
    by_name: dict[tuple[str, str], Cluster] = {}
    by_set: dict[tuple[str, str], Cluster] = {}
    for where, cluster in clusters:
        other = by_name.setdefault((cluster.namespace, cluster.name), cluster)
        if other.dialect != cluster.dialect:
            printer.error(
                f"{where}: metadata.name: namespace {cluster.namespace!r} has a cluster of this "
                "name in both "
                f"{other.dialect.group} and {cluster.dialect.group}, and their objects would "
                "collide; rename one"
            )
        for rack in cluster.racks:
            other = by_set.setdefault((cluster.namespace, rack.name), cluster)
            if other.name != cluster.name:
                printer.error(
                    f"{where}: metadata.name: cluster {other.name!r} also has a StatefulSet "
                    f"{rack.name!r}; rename one"
                )
