# Records in a file on each pod's own claim, in pods that meet the "restricted" security standard.
# To grow the claims in place, raise size and filesize.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: persistent
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  enableDynamicConfigUpdate: true
  podSpec:
    multiPodPerHost: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 1000
      runAsGroup: 1000
      fsGroup: 1000
      seccompProfile:
        type: RuntimeDefault
    aerospikeContainer:
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {memory: 2Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
  storage:
    volumes:
      - name: data
        source:
          persistentVolume:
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
