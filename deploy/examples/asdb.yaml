# The official operator's API, on a Community image and raw block devices.
# By this API's defaults there is one pod per node, which clients reach at the node's address.
# To kubectl it is `aerospikeclusters.asdb.aerospike.com`; `asc` names the other API group.
apiVersion: asdb.aerospike.com/v1
kind: AerospikeCluster
metadata:
  name: ledger
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  storage:
    blockVolumePolicy:
      initMethod: dd
    volumes:
      - name: work
        source:
          persistentVolume: {storageClass: standard, volumeMode: Filesystem, size: 1Gi}
        aerospike:
          path: /opt/aerospike
      - name: records
        source:
          persistentVolume: {storageClass: standard, volumeMode: Block, size: 4Gi}
        aerospike:
          path: /dev/records
  aerospikeConfig:
    network:
      service: {port: 3000}
      fabric: {port: 3001}
      heartbeat: {port: 3002}
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: device
          devices: [/dev/records]
