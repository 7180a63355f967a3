"""Every panel's query, ready to be sent to Prometheus without Grafana."""

from collections.abc import Iterator
from string import Template
from typing import NamedTuple

from deploy.grafana.clusters import CLUSTERS
from deploy.grafana.database import DATABASE
from deploy.grafana.operator_health import OPERATOR

DASHBOARDS = {"operator": OPERATOR, "clusters": CLUSTERS, "database": DATABASE}


class Query(NamedTuple):
    dashboard: str
    panel: str
    legend: str
    expression: str


def panel_queries(**variables: str) -> Iterator[Query]:
    """Every query on the operator's metrics, with the variables filled in as Grafana would."""
    return (query for query in _queries(**variables) if query.dashboard != "database")


def database_queries(**variables: str) -> Iterator[Query]:
    """Every query on the exporter's metrics, in the same way."""
    return (query for query in _queries(**variables) if query.dashboard == "database")


def _queries(
    *, job: str = ".+", namespace: str = ".+", name: str = ".+", window: str = "5m"
) -> Iterator[Query]:
    values = {"job": job, "namespace": namespace, "name": name}
    values |= {"__range": window, "__rate_interval": window}
    for key, dashboard in DASHBOARDS.items():
        for panels in dashboard.rows.values():
            for panel in panels:
                for legend, query in panel.queries.items():
                    yield Query(key, panel.title, legend, Template(query).substitute(values))
