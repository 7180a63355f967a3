"""A real Prometheus that scrapes operators as the chart's ServiceMonitor would."""

import contextlib
import http.client
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import yaml

from deploy.grafana.queries import panel_queries
from tests.sandbox.loopback import free_port
from tests.sandbox.processes import Child
from tests.sandbox.tools import SandboxError, program
from tests.sandbox.waiting import wait_until

RULES = Path(__file__).parents[2] / "deploy/chart/files/alerts/aerospike-operator.yaml"
JOB = "aerospike-operator"
OPERATOR_NAMESPACE = "operators"


class Prometheus:
    def __init__(
        self,
        directory: Path,
        urls: Iterable[str],
        interval: str = "500ms",
        exporters: Mapping[str, Mapping[str, str]] = {},
    ) -> None:
        """`exporters` are further targets: the labels of each, by its address."""
        others = [{"targets": [address], "labels": labels} for address, labels in exporters.items()]
        targets = {
            "targets": [urlsplit(url).netloc for url in urls],
            "labels": {"namespace": OPERATOR_NAMESPACE},  # as service discovery adds it
        }
        self._settings = {
            "global": {"scrape_interval": interval, "evaluation_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [
                {"job_name": JOB, "honor_labels": True, "static_configs": [targets]},
                {"job_name": "exporters", "static_configs": others},
            ],
        }
        self._directory = directory
        self._address = f"127.0.0.1:{free_port()}"

    def __enter__(self) -> Self:
        (self._directory / "prometheus.yaml").write_text(yaml.safe_dump(self._settings))
        command = [
            str(program("prometheus")),
            f"--config.file={self._directory}/prometheus.yaml",
            f"--storage.tsdb.path={self._directory}/data",
            f"--web.listen-address={self._address}",
        ]
        with contextlib.ExitStack() as cleanup:
            self._child = Child(command, log=self._directory / "prometheus.log")
            cleanup.callback(self._child.kill)
            wait_until(self._is_ready, timeout=60, describe=self._child.tail)
            cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        status, body = self._get(f"/api/v1/query?{urlencode({'query': expression})}")
        if status != 200:
            raise SandboxError(f"Prometheus refused {expression}: {body}")
        found = json.loads(body)["data"]["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def panel(self, dashboard: str, title: str, over: str = "", **variables: str) -> Any:
        """The values by legend, as Grafana would name them. With `over`, such as "max", that
        function of what the graph has shown so far."""
        shown = {}
        for query in panel_queries(**variables):
            if (query.dashboard, query.panel) != (dashboard, title):
                continue
            expression = query.expression
            if over:
                expression = f"{over}_over_time(({expression})[10m:250ms])"
            for labels, value in self.query(expression):
                legend = query.legend
                for name, text in labels.items():
                    legend = legend.replace(f"{{{{{name}}}}}", text)
                shown[legend] = value
        return shown

    def alerts(self, state: str = "firing") -> set[tuple[str, str]]:
        """Each alert's name, with the name of its cluster if it has one."""
        found = self.query(f'ALERTS{{alertstate="{state}"}}')
        return {(labels["alertname"], labels.get("name", "")) for labels, _ in found}

    def _get(self, path: str) -> tuple[int, str]:
        with contextlib.closing(http.client.HTTPConnection(self._address, timeout=30)) as server:
            server.request("GET", path)
            response = server.getresponse()
            return response.status, response.read().decode()

    def _is_ready(self) -> bool:
        if self._child.exit_code is not None:
            raise SandboxError(f"Prometheus exited:\n{self._child.tail()}")
        try:
            return self._get("/-/ready")[0] == 200
        except OSError:
            return False
