# For ACKO to create: two racks on disks, with a Service for each pod and a readiness gate.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: db
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  podSpec:
    readinessGateEnabled: true
  podService: {}
  rackConfig:
    racks:
      - id: 1
      - id: 2
  storage:
    filesystemVolumePolicy:
      initMethod: deleteFiles
      cascadeDelete: true
    volumes:
      - name: data
        source:
          persistentVolume:
            size: 1Gi
        aerospike:
          path: /opt/aerospike/data
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: device
          file: /opt/aerospike/data/test.dat
          filesize: 536870912
