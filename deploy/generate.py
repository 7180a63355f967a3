"""Writes the chart's CRDs from the manifest types, and the plain manifests from the chart."""

import contextlib
import io
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from controller.admission.deletion_guard import build_deletion_guard
from controller.api.schema.crd import build_crds, kept_metadata
from controller.cli.manifests import print_yaml
from controller.model.dialect import DIALECTS
from tests.sandbox.tools import program

DEPLOY = Path(__file__).parent
CHART = DEPLOY / "chart"
NAME = "aerospike-operator"
# For the time before an operator runs, or if it lacks the rights. No kustomization may list it.
KEEP_FILE = DEPLOY / "manifests" / "keep.yaml"

_HEADER = "# Written by `make generate`. Do not edit.\n"
_KEEP_WARNING = "# Never delete this in an uninstall: it keeps the CRDs, and so every database.\n"
_HELM_LABELS = ("helm.sh/chart", "app.kubernetes.io/managed-by")


def generated_files() -> Iterator[tuple[Path, str]]:
    for crd in build_crds(tuple(DIALECTS)):
        yield CHART / "files" / "crds" / f"{crd['metadata']['name']}.yaml", _text([crd])
    yield DEPLOY / "manifests" / "namespace.yaml", _text([_namespace()])
    yield DEPLOY / "manifests" / "operator.yaml", _text(_operator())
    yield KEEP_FILE, _text((body for _, body in build_deletion_guard()), _KEEP_WARNING)


def _namespace() -> dict[str, Any]:
    """Kept too, since someone may have put a database beside the operator."""
    metadata = kept_metadata(NAME)
    metadata["labels"]["pod-security.kubernetes.io/enforce"] = "restricted"
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def _operator() -> Iterator[dict[str, Any]]:
    command = [program("helm"), "template", NAME, CHART, "-n", NAME, "--set", "crds.install=false"]
    rendered = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    for document in filter(None, yaml.safe_load_all(rendered)):
        pod = document.get("spec", {}).get("template")
        for metadata in (document["metadata"], *([pod["metadata"]] if pod else [])):
            for label in _HELM_LABELS:
                metadata["labels"].pop(label, None)
        yield document


def _text(documents: Iterable[dict[str, Any]], comment: str = "") -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        print_yaml(documents)
    return _HEADER + comment + output.getvalue()


if __name__ == "__main__":
    for path, text in generated_files():
        path.write_text(text)
