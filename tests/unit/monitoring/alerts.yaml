# For `promtool test rules`. Each alert is checked before it is due, when it is due, and beside a
# series that must not raise it.
rule_files: [../../../deploy/chart/files/alerts/aerospike-operator.yaml]
evaluation_interval: 1m
tests:
  - name: one replica is enough, and none is not
    interval: 1m
    input_series:
      - {series: 'up{job="aerospike-operator", instance="a"}', values: 0x20}
      - {series: 'up{job="aerospike-operator", instance="b"}', values: 1x9 0x10}
      - {series: 'up{job="another", instance="c"}', values: 1x20}
    alert_rule_test:
      - {alertname: AerospikeOperatorDown, eval_time: 14m}
      - alertname: AerospikeOperatorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: aerospike-operator, severity: critical}
            exp_annotations: {summary: No replica of the Aerospike operator can be scraped.}

  - name: a hand-over is quiet, and another operator's leader does not count
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="aerospike-operator", instance="a"}'
        values: 1 1 0x20
      - series: 'leader_election_master_status{job="aerospike-operator", instance="b"}'
        values: 0 0 0 1x6 0x10
      - {series: 'leader_election_master_status{job="another"}', values: 1x20}
    alert_rule_test:
      - {alertname: AerospikeOperatorNoLeader, eval_time: 9m}
      - {alertname: AerospikeOperatorNoLeader, eval_time: 14m}
      - alertname: AerospikeOperatorNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: aerospike-operator, severity: critical}
            exp_annotations: {summary: No replica of the Aerospike operator holds the Lease.}

  - name: a cache that ages, and a queue that backs up
    interval: 1m
    input_series:
      - series: 'informer_cache_age_seconds{job="aerospike-operator", resource="pods"}'
        values: 70x10 130+60x30
      - series: 'workqueue_queue_duration_seconds_bucket{job="aerospike-operator", le="10"}'
        values: 0+100x20 2000x30
      - series: 'workqueue_queue_duration_seconds_bucket{job="aerospike-operator", le="30"}'
        values: 0+100x50
      - series: 'workqueue_queue_duration_seconds_bucket{job="aerospike-operator", le="+Inf"}'
        values: 0+100x50
    alert_rule_test:
      - {alertname: AerospikeOperatorCacheStale, eval_time: 18m}
      - alertname: AerospikeOperatorCacheStale
        eval_time: 19m
        exp_alerts:
          - exp_labels: {job: aerospike-operator, severity: warning}
            exp_annotations:
              summary: A cache of the Aerospike operator has lost touch with the API server.
      - {alertname: AerospikeOperatorQueueSlow, eval_time: 35m}
      - alertname: AerospikeOperatorQueueSlow
        eval_time: 36m
        exp_alerts:
          - exp_labels: {job: aerospike-operator, severity: warning}
            exp_annotations:
              summary: Clusters wait over 10 seconds for a worker of the Aerospike operator.

  - name: an outage pages, and a cluster that never started does not
    interval: 1m
    input_series:
      - series: 'acko_cluster_ready_pods{job="aerospike-operator", namespace="shop", name="db"}'
        values: 3 3 0x20
      - series: 'acko_cluster_ready_pods{job="aerospike-operator", namespace="shop", name="new"}'
        values: 0x20
      - series: 'acko_cluster_ready_pods{job="aerospike-operator", namespace="shop", name="asleep"}'
        values: 3 3 0x20
      - series: 'acko_cluster_desired_pods{job="aerospike-operator", namespace="shop", name="db"}'
        values: 3x22
      - series: 'acko_cluster_desired_pods{job="aerospike-operator", namespace="shop", name="new"}'
        values: 3x22
      - series: 'acko_cluster_desired_pods{job="aerospike-operator", namespace="shop", name="asleep"}'
        values: 3 3 0x20
    alert_rule_test:
      - {alertname: AerospikeClusterUnavailable, eval_time: 6m}
      - alertname: AerospikeClusterUnavailable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: critical}
            exp_annotations: {summary: shop/db has no ready pod.}

  - name: a missing pod is reported, and a rollout that moves on is not
    interval: 1m
    input_series:
      - series: 'acko_cluster_ready_pods{job="aerospike-operator", namespace="shop", name="db"}'
        values: 2x30
      - series: 'acko_cluster_desired_pods{job="aerospike-operator", namespace="shop", name="db"}'
        values: 3x30
      - series: 'acko_cluster_ready_pods{job="aerospike-operator", namespace="shop", name="roll"}'
        values: 7x30
      - series: 'acko_cluster_desired_pods{job="aerospike-operator", namespace="shop", name="roll"}'
        values: 8x30
      - series: 'acko_cold_restarts_total{job="aerospike-operator", namespace="shop", name="roll"}'
        values: 0+1x30
      - series: 'acko_warm_restarts_total{job="aerospike-operator", namespace="shop", name="roll"}'
        values: 0x30
    alert_rule_test:
      - {alertname: AerospikeClusterPodsNotReady, eval_time: 14m}
      - alertname: AerospikeClusterPodsNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: warning}
            exp_annotations: {summary: "shop/db has too few ready pods: 2."}

  - name: A possible loss and a possible revival each fire at once, and clear once checked
    interval: 1m
    input_series:
      - series: 'acko_cluster_records_may_be_lost{job="aerospike-operator", namespace="shop", name="db"}'
        values: 0 1 0 0
      - series: 'acko_cluster_deleted_records_may_be_back{job="aerospike-operator", namespace="shop", name="db"}'
        values: 0 0 1 0
    alert_rule_test:
      - alertname: AerospikeClusterRecordsMayBeLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: critical}
            exp_annotations:
              summary: shop/db may have lost records.
      - {alertname: AerospikeClusterRecordsMayBeLost, eval_time: 2m}
      - {alertname: AerospikeClusterDeletedRecordsMayBeBack, eval_time: 1m}
      - alertname: AerospikeClusterDeletedRecordsMayBeBack
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: warning}
            exp_annotations:
              summary: Records that were deleted from shop/db may be back.
      - {alertname: AerospikeClusterDeletedRecordsMayBeBack, eval_time: 3m}

  - name: Degraded fires at once, stays one alert under a new leader, and clears
    interval: 1m
    input_series:
      - series: 'acko_cluster_degraded{job="aerospike-operator", instance="a", namespace="shop", name="db"}'
        values: 0 0 1 1 1 stale
      - series: 'acko_cluster_degraded{job="aerospike-operator", instance="b", namespace="shop", name="db"}'
        values: _ _ _ _ 1 1 0
    alert_rule_test:
      - {alertname: AerospikeClusterDegraded, eval_time: 1m}
      - alertname: AerospikeClusterDegraded
        eval_time: 2m
        exp_alerts: &degraded
          - exp_labels: {namespace: shop, name: db, severity: warning}
            exp_annotations:
              summary: A pod of shop/db has been unschedulable for longer than the timeout.
      - {alertname: AerospikeClusterDegraded, eval_time: 4m, exp_alerts: *degraded}
      - {alertname: AerospikeClusterDegraded, eval_time: 6m}

  - name: a held change, and passes that keep failing
    interval: 1m
    input_series:
      - series: 'acko_cluster_held_seconds{job="aerospike-operator", namespace="shop", name="db"}'
        values: 0+60x20
      - series: 'acko_circuit_breaker_active{job="aerospike-operator", namespace="shop", name="db"}'
        values: 0 1 1 0 1x10
    alert_rule_test:
      - {alertname: AerospikeClusterHeld, eval_time: 15m}
      - alertname: AerospikeClusterHeld
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: warning}
            exp_annotations:
              summary: A change to shop/db is held or refused, and waits for you.
      - {alertname: AerospikeClusterReconcileFailing, eval_time: 8m}
      - alertname: AerospikeClusterReconcileFailing
        eval_time: 9m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: warning}
            exp_annotations: {summary: Reconciling shop/db keeps failing.}

  - name: stalled migrations are reported, and slow ones are not
    interval: 1m
    input_series:
      - series: 'acko_cluster_migrating_partitions{job="aerospike-operator", namespace="shop", name="db"}'
        values: 0 900 800x60
      - series: 'acko_cluster_migrating_partitions{job="aerospike-operator", namespace="shop", name="slow"}'
        values: 900-1x60
      - series: 'acko_cluster_migrating_partitions{job="aerospike-operator", namespace="shop", name="idle"}'
        values: 0x60
    alert_rule_test:
      - {alertname: AerospikeClusterMigrationsStalled, eval_time: 30m}
      - alertname: AerospikeClusterMigrationsStalled
        eval_time: 33m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: warning}
            exp_annotations:
              summary: No partition of shop/db has finished migrating for 30 minutes.

  - name: room is measured against each namespace's own limit
    interval: 1m
    input_series:
      - series: 'acko_cluster_room_used_ratio{job="aerospike-operator", namespace="shop", name="db", aerospike_namespace="carts"}'
        values: 0.9x20
      - series: 'acko_cluster_room_used_ratio{job="aerospike-operator", namespace="shop", name="db", aerospike_namespace="roomy"}'
        values: 0.7x20
      - series: 'acko_cluster_stop_writes{job="aerospike-operator", namespace="shop", name="db", aerospike_namespace="carts"}'
        values: 0x11 2x8
    alert_rule_test:
      - {alertname: AerospikeClusterNearStopWrites, eval_time: 9m}
      - alertname: AerospikeClusterNearStopWrites
        eval_time: 10m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, aerospike_namespace: carts, severity: warning}
            exp_annotations: {summary: Namespace carts of shop/db has used 90% of what it may.}
      - {alertname: AerospikeClusterStopWrites, eval_time: 11m}
      - alertname: AerospikeClusterStopWrites
        eval_time: 12m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, aerospike_namespace: carts, severity: critical}
            exp_annotations: {summary: Namespace carts of shop/db refuses writes.}

  - name: a forgotten pause
    interval: 5m
    input_series:
      - series: 'acko_cluster_paused_timestamp_seconds{job="aerospike-operator", namespace="shop", name="db"}'
        values: 60x300
      - series: 'acko_cluster_paused_timestamp_seconds{job="aerospike-operator", namespace="shop", name="busy"}'
        values: 0x300
    alert_rule_test:
      - {alertname: AerospikeClusterPaused, eval_time: 24h}
      - alertname: AerospikeClusterPaused
        eval_time: 24h5m
        exp_alerts:
          - exp_labels: {namespace: shop, name: db, severity: info}
            exp_annotations: {summary: shop/db has been paused for over a day.}

  - name: a backup that fails, and then grows old
    interval: 1m
    input_series:
      - series: 'acko_backup_overdue_timestamp_seconds{job="aerospike-operator", namespace="shop", name="nightly", routine="nightly"}'
        values: 1200x60
      - series: 'acko_backup_failing{job="aerospike-operator", namespace="shop", name="nightly", routine="nightly"}'
        values: 0x9 1x50
    alert_rule_test:
      - {alertname: AerospikeBackupFailing, eval_time: 14m}
      - alertname: AerospikeBackupFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {namespace: shop, name: nightly, routine: nightly, severity: warning}
            exp_annotations: {summary: "The last run of the backup shop/nightly has failed, or none can start."}
      - {alertname: AerospikeBackupTooOld, eval_time: 30m}
      - alertname: AerospikeBackupTooOld
        eval_time: 31m
        exp_alerts:
          - exp_labels: {namespace: shop, name: nightly, routine: nightly, severity: critical}
            exp_annotations: {summary: The last success of the backup shop/nightly is older than two of its scheduled runs.}
