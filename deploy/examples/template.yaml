# A platform team's defaults, and a cluster that takes them with one override.
apiVersion: acko.io/v1alpha1
kind: AerospikeClusterTemplate
metadata:
  name: small-cache
spec:
  description: An in-memory cache with one pod per node
  image: aerospike:ce-8.1.1.1
  size: 2
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {cpu: "1", memory: 2Gi}
  scheduling:
    podAntiAffinityLevel: required
  aerospikeConfig:
    namespaceDefaults:
      nsup-period: 120
      default-ttl: 1d
---
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: sessions
spec:
  templateRef:
    name: small-cache
  overrides:
    size: 3
  validationPolicy:
    skipWorkDirValidate: true
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: memory
          data-size: 1G
