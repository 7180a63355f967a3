"""The annotations that users put on our objects. `ALL` are those of a cluster."""

ALLOW_DATA_LOSS = "acko.io/allow-data-loss"
AUTOSCALER_MIN = "acko.io/autoscaler-min-size"
AUTOSCALER_MAX = "acko.io/autoscaler-max-size"
RESYNC_TEMPLATE = "acko.io/resync-template"
# The Kubernetes namespaces, separated by commas, whose backups and restores may name the cluster.
BACKUP_NAMESPACES = "acko.io/allow-backups-from"
# A time, until which restarts and removals do not wait for a maintenance window.
MAINTENANCE_UNTIL = "acko.io/maintenance-until"
# A time, up to which the user has dealt with the records that may be lost or back.
RECORDS_CHECKED = "acko.io/records-checked-until"
TAKE_OVER = "acko.io/take-over"
# On an AerospikeBackup. Each new value starts a run.
RUN_NOW = "acko.io/run-now"

ALL = (
    ALLOW_DATA_LOSS,
    AUTOSCALER_MIN,
    AUTOSCALER_MAX,
    RESYNC_TEMPLATE,
    BACKUP_NAMESPACES,
    MAINTENANCE_UNTIL,
    RECORDS_CHECKED,
    TAKE_OVER,
)
