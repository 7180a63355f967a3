# KEDA sizes the cluster to keep its servers about half full. Put in your own Prometheus's address.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: filling
  annotations:
    acko.io/autoscaler-min-size: "3"
    acko.io/autoscaler-max-size: "6"
spec:
  image: aerospike:ce-8.1.1.1
  monitoring:
    enabled: true
    serviceMonitor:
      enabled: true
  validationPolicy:
    skipWorkDirValidate: true
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: memory
          data-size: 1G
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: filling
spec:
  scaleTargetRef:
    apiVersion: acko.io/v1alpha1
    kind: AerospikeCluster
    name: filling
  minReplicaCount: 3
  maxReplicaCount: 6
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # The wanted size is this sum divided by the threshold.
        query: sum(aerospike_namespace_data_used_pct{job="filling-metrics",ns="test"})
        threshold: "50"
        ignoreNullValues: "false"
