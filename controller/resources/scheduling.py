"""Where a rack's pods may run. We add hard rules only: a soft one can make Karpenter buy nodes."""

from collections.abc import Sequence

from controller.model.cluster import Cluster, Rack
from controller.resources.canonical import canonical
from controller.resources.labels import Object, cluster_selector

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def placement(cluster: Cluster, rack: Rack) -> Object:
    """The pod spec's affinity, topologySpreadConstraints, nodeSelector and tolerations, if any."""
    pod = rack.pod
    affinity = canonical(pod.affinity or {})
    spread = [canonical(constraint) for constraint in pod.topology_spread]

    if pod.preference_policy == "Ignore":
        for rules in affinity.values():
            rules.pop(PREFERRED, None)
        spread = [constraint for constraint in spread if not _is_soft(constraint)]
    elif pod.preference_policy == "Require":
        _require_pod_preferences(affinity)
        spread = _required_spread(spread)

    _require_of_nodes(affinity, _node_requirements(cluster, rack))
    if pod.one_per_host:
        own_pods = {"matchLabels": cluster_selector(cluster.dialect, cluster.name)}
        terms = affinity.setdefault("podAntiAffinity", {}).setdefault(REQUIRED, [])
        terms.append({"labelSelector": own_pods, "topologyKey": HOSTNAME})

    fields = {
        "affinity": {kind: rules for kind, rules in affinity.items() if rules},
        "topologySpreadConstraints": spread,
        "nodeSelector": dict(pod.node_selector),
        "tolerations": [canonical(toleration) for toleration in pod.tolerations],
    }
    return {name: value for name, value in fields.items() if value}


def _node_requirements(cluster: Cluster, rack: Rack) -> list[Object]:
    pins = (
        (ZONE, rack.zone),
        (REGION, rack.region),
        (HOSTNAME, rack.node_name),
        (cluster.dialect.rack_node_label, rack.rack_label),
    )
    requirements: list[Object] = [
        {"key": key, "operator": "In", "values": [value]} for key, value in pins if value
    ]
    if blocked := sorted(set(cluster.blocked_nodes)):
        requirements.append({"key": HOSTNAME, "operator": "NotIn", "values": blocked})
    return requirements


def _require_of_nodes(affinity: Object, requirements: list[Object]) -> None:
    """Terms are alternatives, so a requirement holds only if every one of them has it."""
    if not requirements:
        return
    selector = affinity.setdefault("nodeAffinity", {}).setdefault(REQUIRED, {})
    selector["nodeSelectorTerms"] = [
        {**term, "matchExpressions": [*term.get("matchExpressions", ()), *requirements]}
        for term in [term for term in selector.get("nodeSelectorTerms", ()) if term] or [{}]
    ]


def _require_pod_preferences(affinity: Object) -> None:
    """Weighted node affinity stays as it is: it lists fallbacks, which cannot all hold."""
    for kind in ("podAffinity", "podAntiAffinity"):
        rules = affinity.get(kind, {})
        for preference in rules.pop(PREFERRED, ()):
            rules.setdefault(REQUIRED, []).append(preference.get("podAffinityTerm", {}))


def _required_spread(constraints: Sequence[Object]) -> list[Object]:
    """Kubernetes takes one hard constraint per topology key, so a soft twin only tightens it."""
    hard = {rule.get("topologyKey"): rule for rule in constraints if not _is_soft(rule)}
    for soft in filter(_is_soft, constraints):
        twin = hard.setdefault(
            soft.get("topologyKey"), {**soft, "whenUnsatisfiable": "DoNotSchedule"}
        )
        if twin.get("labelSelector") == soft.get("labelSelector"):
            twin["maxSkew"] = min(twin.get("maxSkew", 1), soft.get("maxSkew", 1))
    return list(hard.values())


def _is_soft(constraint: Object) -> bool:
    return constraint.get("whenUnsatisfiable") == "ScheduleAnyway"
