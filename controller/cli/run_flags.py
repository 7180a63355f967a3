"""The flags of `aerospike-operator run`."""

import argparse
import os

from controller.cli.crds import api_groups
from controller.model.dialect import DIALECTS
from controller.model.duration import parse_duration
from controller.plan.state.picture import Policy


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, defaults = parser.add_argument, Policy()
    add("--kubeconfig", metavar="FILE", help="default: KUBECONFIG, or the pod's service account")
    add("--context", help="the kubeconfig context to use")
    add(
        "--namespace",
        "-n",
        action="append",
        default=[],
        metavar="NS",
        help="serve only this namespace; may be repeated (default: all)",
    )
    add("--selector", "-l", default="", help="serve only the clusters whose labels match")
    add(
        "--api-groups",
        type=api_groups,
        metavar="GROUP,...",
        help=f"the API groups to serve (default: {' and '.join(DIALECTS)}, where installed)",
    )
    add(
        "--metrics-bind-address",
        type=address,
        default=("" if in_pod() else "127.0.0.1", 8080),
        metavar="HOST:PORT",
        help="for /metrics, /healthz and /readyz (default: port 8080; outside a pod, on loopback)",
    )
    add(
        "--leader-elect",
        action=argparse.BooleanOptionalAction,
        default=in_pod(),
        help="act only while holding a Lease (default: in a pod)",
    )
    add("--lease-namespace", metavar="NS", help="default: the operator's own")
    add("--lease-name", metavar="NAME", help="default: derived from what is served")
    add(
        "--webhook-configuration",
        metavar="NAME",
        help="serve admission for this ValidatingWebhookConfiguration (default: no webhook)",
    )
    add(
        "--webhook-bind-address",
        type=address,
        default=("" if in_pod() else "127.0.0.1", 9443),
        metavar="HOST:PORT",
        help="for the webhook (default: port 9443; outside a pod, on loopback)",
    )
    add(
        "--webhook-certificate-secret",
        metavar="NAME",
        help="serve the certificate in this Secret of the operator's namespace "
        "(default: issue one, and keep it in the Secret <configuration>-tls)",
    )
    add(
        "--shutdown-delay",
        type=duration,
        default=5.0 if in_pod() else 0.0,
        metavar="DURATION",
        help="how long the webhook goes on answering after a stop (default: 5s in a pod)",
    )
    add(
        "--unschedulable-timeout",
        type=duration,
        default=defaults.unschedulable_timeout,
        metavar="DURATION",
        help="how long a pod may be unschedulable before its cluster is Degraded (default: 10m)",
    )
    add(
        "--scale-down-delay",
        type=duration,
        default=defaults.scale_down_delay,
        metavar="DURATION",
        help="how long an autoscaler's lower size must stand (default: 5m)",
    )
    add(
        "--resync-period",
        type=positive_duration,
        default=60.0,
        metavar="DURATION",
        help="between looks at a settled cluster and its Secrets (default: 60s)",
    )
    add(
        "--job-image",
        metavar="IMAGE",
        help="the operator's image, for the Jobs of backups and restores (default: this pod's)",
    )
    add("--workers", type=positive, default=16, help="clusters worked on at once (default: 16)")
    add("--log-level", choices=("debug", "info", "warning", "error"), default="info")
    add("--log-format", choices=("json", "text"), default="json" if in_pod() else "text")


def in_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ


def address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:8080")
    return host.strip("[]"), int(port)


def duration(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive_duration(text: str) -> float:
    if (seconds := duration(text)) <= 0:
        raise argparse.ArgumentTypeError("must be longer than 0s")
    return seconds


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of 1 or more")
    return int(text)
