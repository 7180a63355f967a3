"""`plan OLD NEW`: what an edit would do to a running cluster, with no cluster."""

import argparse
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from controller.api.parse import with_size
from controller.cli.errors import CommandError
from controller.cli.manifests import FILES_HELP, Manifests, load_manifests
from controller.cli.output import print_json, say
from controller.forecast.edit import (
    NeverSettles,
    forecast_creation,
    forecast_deletion,
    forecast_edit,
)
from controller.forecast.result import Forecast
from controller.model.annotations import ALLOW_DATA_LOSS, RESYNC_TEMPLATE
from controller.model.cluster import Cluster
from controller.model.dialect import KIND

# argparse has 2.
REFUSED, HELD = 1, 3

_EVENTS = {"create": "creation", "edit": "edit", "delete": "deletion"}
_VERDICTS = {
    "completes": "completes",
    "paused": "waits until the cluster is resumed",
    "held": "is held",
    "stalls": "never finishes",
    "refused": "is refused",
}
_RESYNCED = f"An edited template is taken up, which needs the annotation {RESYNC_TEMPLATE}."
_BEHIND = (
    "The spec in OLD is not rolled out: it is refused, held, paused or under way. This starts "
    "from the last one that was, as its status records it."
)
_UNREADABLE = "OLD is held as LedgerUnreadable. None of this happens until that is put right."
_LEFT_BEHIND = (
    f"OLD has the annotation {ALLOW_DATA_LOSS}, which does not answer this loss. Remove it from "
    "the cluster before you set it again."
)

Clusters = dict[tuple[str, str], Cluster]  # by namespace and name


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help=f"what runs now: {FILES_HELP}")
    parser.add_argument("new", metavar="NEW", help="the same after the edit")
    parser.add_argument("-n", "--namespace", default="default", help="for clusters that name none")
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    parser.add_argument(
        "--templates",
        action="append",
        default=[],
        metavar="FILE",
        help="templates that both sides use; may be repeated",
    )
    parser.add_argument(
        "--size",
        type=int,
        metavar="PODS",
        help="the size that an autoscaler has set, if OLD does not tell (default: the minimum)",
    )
    parser.epilog = (
        f"The exit status is {REFUSED} if an edit is invalid or refused, and {HELD} if one would "
        "be held or never finish."
    )


def execute(args: argparse.Namespace) -> int:
    if [args.old, args.new, *args.templates].count("-") > 1:
        raise CommandError("standard input can be read only once; give the others as files")
    old, before = _load(args.old, args, is_old=True)
    new, after = _load(args.new, args, is_old=False)
    if args.size is not None:
        old = _at_size(old, args.size)
    forecasts = [_forecast(old.get(key), new.get(key)) for key in {**new, **old}]
    forecasts = [
        replace(f, warnings=(*_input_warnings(f, before, new), *f.warnings)) for f in forecasts
    ]
    if any(before.templates.get(name, spec) != spec for name, spec in after.templates.items()):
        forecasts = [replace(f, assumptions=(*f.assumptions, _RESYNCED)) for f in forecasts]

    if args.output == "json":
        print_json({"clusters": forecasts})
    else:
        say(*[line for forecast in forecasts for line in ("", *_lines(forecast))][1:])
    verdicts = {forecast.verdict for forecast in forecasts}
    return REFUSED if "refused" in verdicts else HELD if verdicts & {"held", "stalls"} else 0


def _load(path: str, args: argparse.Namespace, *, is_old: bool) -> tuple[Clusters, Manifests]:
    manifests = load_manifests(
        [path, *args.templates], namespace=args.namespace, warn=not is_old, applied=is_old
    )
    if not manifests.clusters:
        raise CommandError(f"no {KIND} in {path}; give the file that holds it")
    clusters: Clusters = {}
    for cluster in manifests.clusters:
        if clusters.setdefault((cluster.namespace, cluster.name), cluster) != cluster:
            raise CommandError(
                f"{path} has two versions of {cluster.namespace}/{cluster.name}; keep one"
            )
    return clusters, manifests


def _input_warnings(forecast: Forecast, old: Manifests, new: Clusters) -> Iterator[str]:
    key = forecast.namespace, forecast.name
    if key in old.behind:
        yield _BEHIND
    if key in old.unreadable and forecast.event == "edit":
        yield _UNREADABLE
    allowing = any(c.allow_data_loss for c in old.clusters if (c.namespace, c.name) == key)
    offered = any(ALLOW_DATA_LOSS in message for message in forecast.messages)
    if allowing and offered and not new[key].allow_data_loss:
        yield _LEFT_BEHIND
    added = new.keys() - {(cluster.namespace, cluster.name) for cluster in old.clusters}
    if forecast.event == "delete" and any(name == forecast.name for _, name in added):
        yield (
            f"NEW has a cluster {forecast.name} in another namespace. If that is this one, and its "
            f"manifest names no namespace, add `-n {forecast.namespace}`."
        )


def _at_size(clusters: Clusters, size: int) -> Clusters:
    if not any(cluster.autoscaling for cluster in clusters.values()):
        raise CommandError("--size is for autoscaled clusters, and OLD has none; leave it out")
    resized = dict(clusters)
    for key, cluster in clusters.items():
        if bounds := cluster.autoscaling:
            if not bounds.minimum <= size <= bounds.maximum:
                raise CommandError(
                    f"--size {size} is outside the range {bounds.minimum} to {bounds.maximum} of "
                    f"{'/'.join(key)}; give the number of pods that it has"
                )
            resized[key] = with_size(cluster, size)
    return resized


def _forecast(old: Cluster | None, new: Cluster | None) -> Forecast:
    if old is None:
        assert new is not None
        return forecast_creation(new)
    try:
        return forecast_edit(old, new) if new else forecast_deletion(old)
    except NeverSettles as error:
        raise CommandError(
            f"{old.namespace}/{old.name} never settles on the old manifest, so there is no "
            f"telling where the edit starts from. {error}"
        ) from None


def _lines(forecast: Forecast) -> Iterator[str]:
    title = f"cluster {forecast.namespace}/{forecast.name}: the {_EVENTS[forecast.event]}"
    if forecast.verdict == "completes" and not forecast.changes:
        yield f"{title} disturbs no pod and no volume"
    else:
        yield f"{title} {_VERDICTS[forecast.verdict]}"
    for number, change in enumerate(forecast.changes, 1):
        what = f"{change.action.replace('-', ' ')} {', '.join(change.targets)}".strip()
        yield f"{number:4}. {what}" + (f": {change.detail}" if change.detail else "")
        for setting in change.settings:
            yield f"        {setting.path}: {_value(setting.old)} -> {_value(setting.new)}"
    for message in forecast.messages:
        yield f"  {forecast.reason}: {message.removeprefix('Held: ')}"
    yield from (f"  Warning: {warning}" for warning in forecast.warnings)
    if forecast.assumptions:
        yield "  Assumed:"
        yield from (f"    - {assumption}" for assumption in forecast.assumptions)


def _value(value: object) -> str:
    return "unset" if value is None else msgspec.json.encode(value).decode()
