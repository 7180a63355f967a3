import itertools
import json
import re
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

import metrics.runtime  # noqa: F401 (importing it registers its series)
from deploy.grafana.generate import OUTPUT, render
from deploy.grafana.queries import DASHBOARDS, panel_queries
from metrics.backups import BackupCollector
from metrics.clusters import ClusterCollector, ClusterName
from tests.sandbox.prometheus import RULES

MANUAL = Path(__file__).parents[3] / "docs" / "monitoring.md"
METRIC = r"\b(?:acko|aerospike_ako|controller_runtime|workqueue|rest|leader|informer|event)_\w+"


def exported_names():
    clusters = ClusterCollector(lambda: 0)
    clusters.of(ClusterName("acko.io", "shop", "db"))
    backups = BackupCollector()
    backups.by_object["nightly"] = [({}, {})]
    families = (*REGISTRY.collect(), *clusters.collect(), *backups.collect())
    names = (family.name + "_total" * (family.type == "counter") for family in families)
    return {name for name in names if re.fullmatch(METRIC, name)}


def shipped(key):
    return json.loads((OUTPUT / f"{key}.json").read_text())


def test_the_files_are_current():
    files = {path.stem: path.read_text() for path in OUTPUT.iterdir()}
    generated = {key: render(dashboard) for key, dashboard in DASHBOARDS.items()}
    assert files == generated, "run `make generate`"


@pytest.mark.parametrize("key", DASHBOARDS)
def test_panels_follow_the_variables(key):
    dashboard = shipped(key)
    source, *filters = (variable["name"] for variable in dashboard["templating"]["list"])
    for panel in dashboard["panels"]:
        for target in panel.get("targets", ()):
            assert panel["datasource"]["uid"] == f"${{{source}}}"
            assert set(re.findall(r"\$([a-z]\w*)", target["expr"])) == set(filters)


@pytest.mark.parametrize("key", DASHBOARDS)
def test_panels_tile_the_page(key):
    cells = [
        cell
        for box in (panel["gridPos"] for panel in shipped(key)["panels"])
        for cell in itertools.product(
            range(box["x"], box["x"] + box["w"]), range(box["y"], box["y"] + box["h"])
        )
    ]
    height = 1 + max(y for _, y in cells)
    assert sorted(cells) == list(itertools.product(range(24), range(height)))


def test_panels_and_alerts_read_only_what_is_exported():
    text = RULES.read_text() + " ".join(query.expression for query in panel_queries())
    used = {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(METRIC, text)}
    assert used - exported_names() == set()


def test_the_manual_lists_every_metric_and_no_other():
    assert set(re.findall(METRIC, MANUAL.read_text())) == exported_names()
