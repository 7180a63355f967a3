# An exporter beside each server, with a ServiceMonitor and alerts for the Prometheus Operator.
# The labels must match your Prometheus's serviceMonitorSelector and ruleSelector.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: watched
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  monitoring:
    enabled: true
    metricLabels:
      tier: cache
    serviceMonitor:
      enabled: true
      labels: {release: prometheus}
    prometheusRule:
      enabled: true
      labels: {release: prometheus}
  networkPolicyConfig:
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
