# For AKO to create: two racks on disks, one with a revision, and a node port for each pod.
# With `deleteFiles`, its init container empties a volume whose mark it misses.
apiVersion: asdb.aerospike.com/v1
kind: AerospikeCluster
metadata:
  name: db
spec:
  size: 3
  image: aerospike/aerospike-server-enterprise:8.1.1.1
  podSpec:
    multiPodPerHost: true
  rackConfig:
    racks:
      - id: 1
      - id: 2
        revision: v1
  storage:
    filesystemVolumePolicy:
      initMethod: deleteFiles
      cascadeDelete: true
    volumes:
      - name: work
        source:
          persistentVolume:
            size: 1Gi
            volumeMode: Filesystem
        aerospike:
          path: /opt/aerospike
      - name: data
        source:
          persistentVolume:
            size: 1Gi
            volumeMode: Filesystem
        aerospike:
          path: /opt/aerospike/data
  aerospikeConfig:
    service:
      proto-fd-max: 15000
    network:
      service:
        port: 3000
      fabric:
        port: 3001
      heartbeat:
        port: 3002
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: device
          files:
            - /opt/aerospike/data/test.dat
          filesize: 536870912
