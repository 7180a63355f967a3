# The cluster of minimal.yaml, with nightly backups of which a week's are kept. See docs/backup.md.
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
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: acko.io/v1alpha1
kind: AerospikeBackup
metadata:
  name: nightly
spec:
  cluster: demo
  storage:
    claim: backups
  schedule: "0 3 * * *"
  keep: 7
  compression: zstd
