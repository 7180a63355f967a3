# Records on the nodes' own disks. "local" is a WaitForFirstConsumer storage class, such as one of
# the static provisioner or OpenEBS. A pod that has to leave its node gets a new, empty claim, and
# refills it from the other copies.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: local-disks
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  podSpec:
    multiPodPerHost: false
  storage:
    localStorageClasses: [local]
    deleteLocalStorageOnRestart: true # at planned restarts, and when a node is being removed
    deleteLocalStorageOnPodRecovery: true # when the node is already gone
    volumes:
      - name: data
        initMethod: deleteFiles # a local disk may still hold an earlier claim's files
        cascadeDelete: true
        source:
          persistentVolume:
            storageClass: local
            size: 5Gi
        aerospike:
          path: /opt/aerospike
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: device
          file: /opt/aerospike/data/test.dat
          filesize: 4G
