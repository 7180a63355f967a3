"""The annotations that users put on an AerospikeCluster."""

ALLOW_DATA_LOSS = "acko.io/allow-data-loss"
AUTOSCALER_MIN = "acko.io/autoscaler-min-size"
AUTOSCALER_MAX = "acko.io/autoscaler-max-size"
RESYNC_TEMPLATE = "acko.io/resync-template"

ALL = (ALLOW_DATA_LOSS, AUTOSCALER_MIN, AUTOSCALER_MAX, RESYNC_TEMPLATE)
