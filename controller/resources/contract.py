"""The labels, annotations and files through which the operator and its pods talk.

Pods have no API access. They read their own annotations from a downward API volume, which the
kubelet refreshes when the pod is patched. Every name here is stored in users' clusters: none may
change its meaning.

Configuration
    A rack's ConfigMap holds the wanted config as `aerospike.conf`, whose first line names its hash,
    and each older config that a pod still uses as `aerospike-<hash>.conf`. The server starts from
    the one that its pod's CONFIG_HASH names, and waits until that is mounted. So a restarted
    container keeps the config that it had, and a live change reaches the next start by a patch of
    that annotation. A pod whose config is lost is pointed at LOST_CONFIG, a copy of the wanted one
    with no settings file. So what it runs stays unknown, and it is replaced when that is safe.

Placeholders
    The start script replaces MY_POD_IP, MY_POD_NAME, MY_NODE_IP and MY_NODE_ID in the config. What
    only the API knows (a node's external address, a NodePort) is a SUPPLIED_* word, whose value
    the operator puts into the pod's SUPPLIED annotation. The server waits until none is left.

Readiness
    The disruption budget counts ready pods, and stays as it is while no operator runs. So after
    each start of its server, a pod is ready only once that server has migrated in a cluster of
    the size in SIZE_FILE, or once its READY_PERMIT has changed. The operator gives that permit
    while no eviction can follow from it.

Volumes
    A pod that is named in its own UNPREPARED annotation (copied from the template) has volumes to
    clean. Its init container waits for VOLUME_ORDERS and carries them out. The operator then marks
    the claims and sets the orders to DONE; only then does the server start. A pod that is not
    named cleans nothing and needs no operator, so a restart can never repeat a cleaning.

Refills
    A pod whose REFILL annotation is ASK (copied from the template) waits in its init container for
    a verdict: KEEP, or a unix time followed by orders that empty its files and devices. It keeps
    them if no verdict comes within VERDICT_SECONDS, or if its clock is more than ORDER_SECONDS from
    that time. It decides once, and ends with the termination message EMPTIED if it has emptied all.

Takeovers
    A pod that another operator made has none of the above. Its INHERITED annotation stands in for
    the two hashes, and it is replaced for any change, since its config file cannot follow one. Its
    init container still reads the old ConfigMap, so ours have other names in such a cluster. They
    and the StatefulSets carry TAKEN_OVER, whose value is the prefix of the rack's node ids.
"""

import hashlib

# On every object of ours. The informers select on CLUSTER, so other objects cost nothing.
CLUSTER = "acko.io/cluster"
GROUP = "acko.io/api-group"
# On pod templates, and selected by the budget. Taken off a pod that is no member, to free it.
BUDGETED = "acko.io/budgeted"

# Pod template annotations.
FORMAT = "acko.io/format"
FORMAT_VERSION = "1"
CONFIG_HASH = "acko.io/config-hash"
POD_HASH = "acko.io/podspec-hash"
# The same without the server's CPU and memory. A pod that has it can be resized in place.
SHAPE_HASH = "acko.io/podshape-hash"
# A label of the pods that a cluster's network policy lets in: its name.
CLIENT_OF = "acko.io/client-of"
# On a StatefulSet that hibernates: how many pods it had.
HIBERNATED = "acko.io/hibernated-replicas"
# On one whose pods have yet to start after that: the unix time at which they were asked back.
WOKEN = "acko.io/woken-at"
BLOCKED_NODES_HASH = "acko.io/blocked-nodes-hash"  # absent while no node is blocked
UNPREPARED = "acko.io/unprepared-pods"  # pod names, separated by spaces; absent if none

# Annotations that the operator patches onto single pods.
SUPPLIED = "acko.io/supplied"  # `SUPPLIED_X=value` words; commas in a value repeat the config line
VOLUME_ORDERS = "acko.io/volume-orders"  # `method:volume[:file]` words, or DONE
DONE = "done"
REFILL = "acko.io/refill"  # also in the template, as ASK; absent where nothing would refill
ASK = "ask"
KEEP = "keep"
WARM_RESTART = "acko.io/warm-restart"  # the server stops cleanly whenever this value changes
READY_PERMIT = "acko.io/ready-permit"  # names one run of the server
INHERITED = "acko.io/inherited"  # an `observed.pods.Inheritance`, as JSON

TAKEN_OVER = "acko.io/taken-over"
TAKEN_OVER_CONFIG_MAP = "{set}-settings"

VERDICT_SECONDS = 30
ORDER_SECONDS = 10
EMPTIED = "emptied"

READINESS_GATE = "acko.io/aerospike-ready"

# Claim annotations. A claim with no state is prepared, and is never cleaned.
VOLUME_STATE = "acko.io/volume-state"
NEW = "new"  # waits for its initMethod
STALE = "stale"  # its data is elsewhere, and would bring deleted records back

SERVER_CONTAINER = "aerospike-server"
INIT_CONTAINER = "aerospike-init"
EXPORTER_CONTAINER = "aerospike-prometheus-exporter"

CONFIG_FILE = "aerospike.conf"
CONFIG_HEADER = "# config-hash "
LOST_CONFIG = "0"  # in place of a hash
SIZE_FILE = "cluster-size"  # blank if the cluster has no disruption budget


def older_config_file(config_hash: str) -> str:
    return f"aerospike-{config_hash}.conf"


def settings_file(config_hash: str) -> str:
    """The canonical settings behind a config, from which the planner learns what a pod runs."""
    return f"settings-{config_hash}.json"


def node_id_prefix(rack_id: int, revision: str) -> str:
    """The start script appends the pod's ordinal. `a` and `b` keep the decimal parts apart."""
    if not revision:
        return f"{rack_id}a"
    return f"{hashlib.sha256(revision.encode()).hexdigest()[:4]}b{rack_id}a"


def node_id(rack_id: int, revision: str, ordinal: int, prefix: str = "") -> str:
    """Return a pod's node id as the server reports it. `prefix` is a taken-over rack's own."""
    return f"{prefix or node_id_prefix(rack_id, revision)}{ordinal}".upper().lstrip("0")


# The scripts in every rack's ConfigMap, and where a pod finds them.
START_SCRIPT = "aerospike-start.sh"
INIT_SCRIPT = "aerospike-init.sh"
READY_SCRIPT = "aerospike-ready.sh"
CONFIG_DIRECTORY = "/etc/acko/config"
POD_DIRECTORY = "/etc/acko/pod"  # the downward API volume, with the file `annotations`
RUN_DIRECTORY = "/etc/acko/run"  # the finished config and the readiness probe's notes
CLAIMS_DIRECTORY = "/etc/acko/volumes"  # in the init container, each claim under its volume's name

# A config's second line lists the directories that must exist before the server starts on it.
DIRECTORIES_HEADER = "# directories "

POD_IP = "MY_POD_IP"
NODE_IP = "MY_NODE_IP"
SUPPLIED_PREFIX = "SUPPLIED_"
SUPPLIED_EXTERNAL_IP = "SUPPLIED_EXTERNAL_IP"
SUPPLIED_RACK_ID = "SUPPLIED_RACK_ID"

# The user's values go into the template, but are patched onto running pods with no restart.
DISRUPTION_ANNOTATIONS = (
    "karpenter.sh/do-not-disrupt",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
)

POD_SERVICE = "acko.io/pod-service"  # on a per-pod Service: its pod's name
METRICS_SERVICE = "acko.io/metrics"  # on the Service that the ServiceMonitor selects
