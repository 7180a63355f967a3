# Three nodes that keep two copies of every record in memory.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: demo
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  validationPolicy:
    skipWorkDirValidate: true
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: memory
          data-size: 1G
