"""The clusters in a directory of manifests, parsed with the templates that lie beside them."""

from pathlib import Path

from controller.api.parse import parse_cluster
from controller.api.reader import read_documents
from controller.model.dialect import KIND, TEMPLATE_KIND

EXAMPLES = Path(__file__).parents[3] / "deploy/examples"


def manifest_files(directory):
    return sorted(Path(directory).rglob("*.yaml"))


def documents_in(path):
    return read_documents(path.read_bytes(), str(path))


def parse_file(path):
    return [
        parse_cluster(document, template=_template_for(document, path.parent))
        for document in documents_in(path)
        if document.get("kind") == KIND
    ]


def _template_for(cluster, directory):
    name = cluster.get("spec", {}).get("templateRef", {}).get("name")
    for path in manifest_files(directory) if name else ():
        for document in documents_in(path):
            if document.get("kind") == TEMPLATE_KIND and document["metadata"]["name"] == name:
                return document["spec"]
    return None
