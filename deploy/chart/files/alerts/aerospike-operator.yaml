# Alerts on the operator's own metrics. docs/monitoring.md has a runbook entry for each.
# They expect the job `aerospike-operator`, scraped with `honor_labels: true`; the chart puts in
# its own job's name. Aggregating drops `instance`, so an alert is the same under a new leader.
groups:
  - name: aerospike-operator
    rules:
      - alert: AerospikeOperatorDown
        expr: absent(up{job="aerospike-operator"} == 1)
        for: 5m
        labels: {job: "aerospike-operator", severity: critical}
        annotations:
          summary: No replica of the Aerospike operator can be scraped.
      - alert: AerospikeOperatorNoLeader
        expr: max by (job) (leader_election_master_status{job="aerospike-operator"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the Aerospike operator holds the Lease.
      - alert: AerospikeOperatorCacheStale
        expr: max by (job) (informer_cache_age_seconds{job="aerospike-operator"}) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A cache of the Aerospike operator has lost touch with the API server.
      - alert: AerospikeOperatorQueueSlow
        expr: >-
          histogram_quantile(0.9, sum by (job, le)
          (rate(workqueue_queue_duration_seconds_bucket{job="aerospike-operator"}[5m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Clusters wait over 10 seconds for a worker of the Aerospike operator.

  - name: aerospike-clusters
    rules:
      - alert: AerospikeClusterUnavailable
        # A new cluster has not been available yet, and is left to the next alert.
        expr: >-
          max by (namespace, name) (acko_cluster_ready_pods{job="aerospike-operator"}) == 0
          and max by (namespace, name) (acko_cluster_desired_pods{job="aerospike-operator"}) > 0
          and max by (namespace, name)
          (max_over_time(acko_cluster_ready_pods{job="aerospike-operator"}[1d])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has no ready pod."
      - alert: AerospikeClusterPodsNotReady
        # In a rolling restart some pod is nearly always unready, but the operator is moving on.
        expr: >-
          max by (namespace, name) (acko_cluster_ready_pods{job="aerospike-operator"})
          < max by (namespace, name) (acko_cluster_desired_pods{job="aerospike-operator"})
          unless sum by (namespace, name) (
          increase(acko_cold_restarts_total{job="aerospike-operator"}[5m])
          + increase(acko_warm_restarts_total{job="aerospike-operator"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has too few ready pods: {{ $value }}."
      - alert: AerospikeClusterDegraded
        # The unschedulable timeout has been waited out already.
        expr: max by (namespace, name) (acko_cluster_degraded{job="aerospike-operator"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "A pod of {{ $labels.namespace }}/{{ $labels.name }} has been unschedulable for longer than the timeout."
      - alert: AerospikeClusterRecordsMayBeLost
        expr: max by (namespace, name) (acko_cluster_records_may_be_lost{job="aerospike-operator"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} may have lost records."
      - alert: AerospikeClusterDeletedRecordsMayBeBack
        expr: max by (namespace, name) (acko_cluster_deleted_records_may_be_back{job="aerospike-operator"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "Records that were deleted from {{ $labels.namespace }}/{{ $labels.name }} may be back."
      - alert: AerospikeClusterHeld
        expr: max by (namespace, name) (acko_cluster_held_seconds{job="aerospike-operator"}) > 900
        labels: {severity: warning}
        annotations:
          summary: "A change to {{ $labels.namespace }}/{{ $labels.name }} is held or refused, and waits for you."
      - alert: AerospikeClusterReconcileFailing
        expr: max by (namespace, name) (acko_circuit_breaker_active{job="aerospike-operator"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Reconciling {{ $labels.namespace }}/{{ $labels.name }} keeps failing."
      - alert: AerospikeClusterMigrationsStalled
        expr: >-
          max by (namespace, name) (acko_cluster_migrating_partitions{job="aerospike-operator"}) > 0
          unless max by (namespace, name)
          (changes(acko_cluster_migrating_partitions{job="aerospike-operator"}[5m])) > 0
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: "No partition of {{ $labels.namespace }}/{{ $labels.name }} has finished migrating for 30 minutes."
      - alert: AerospikeClusterNearStopWrites
        expr: >-
          max by (namespace, name, aerospike_namespace)
          (acko_cluster_room_used_ratio{job="aerospike-operator"}) > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Namespace {{ $labels.aerospike_namespace }} of {{ $labels.namespace }}/{{ $labels.name }} has used {{ $value | humanizePercentage }} of what it may."
      - alert: AerospikeClusterStopWrites
        expr: >-
          max by (namespace, name, aerospike_namespace)
          (acko_cluster_stop_writes{job="aerospike-operator"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Namespace {{ $labels.aerospike_namespace }} of {{ $labels.namespace }}/{{ $labels.name }} refuses writes."
      - alert: AerospikeClusterPaused
        expr: >-
          time() - max by (namespace, name)
          (acko_cluster_paused_timestamp_seconds{job="aerospike-operator"} > 0) > 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has been paused for over a day."
      - alert: AerospikeBackupTooOld
        expr: >-
          max by (namespace, name, routine)
          (acko_backup_overdue_timestamp_seconds{job="aerospike-operator"}) < time()
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The last success of the backup {{ $labels.namespace }}/{{ $labels.routine }} is older than two of its scheduled runs."
      - alert: AerospikeBackupFailing
        expr: max by (namespace, name, routine) (acko_backup_failing{job="aerospike-operator"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The last run of the backup {{ $labels.namespace }}/{{ $labels.routine }} has failed, or none can start."
