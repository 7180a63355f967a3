# Enterprise with logins, and the copies of each record on separate racks. Create the Secrets first:
#   kubectl create secret generic aerospike-features --from-file=features.conf
#   kubectl create secret generic admin-login --from-literal=password=...
#   kubectl create secret generic app-login --from-literal=password=...
apiVersion: asdb.aerospike.com/v1
kind: AerospikeCluster
metadata:
  name: secured
spec:
  size: 4
  image: aerospike:ee-8.1.1.1
  rackConfig:
    namespaces: [test]
    racks:
      - id: 1
        zone: zone-a
      - id: 2
        zone: zone-b
  aerospikeAccessControl:
    roles:
      - name: test-writer
        privileges: [read-write.test]
    users:
      - name: admin
        secretName: admin-login
        roles: [sys-admin, user-admin]
      - name: app
        secretName: app-login
        roles: [test-writer]
  storage:
    volumes:
      - name: data
        source:
          persistentVolume: {storageClass: standard, volumeMode: Filesystem, size: 5Gi}
        aerospike:
          path: /opt/aerospike
      - name: features
        source:
          secret:
            secretName: aerospike-features
        aerospike:
          path: /etc/aerospike/features
  aerospikeConfig:
    service:
      feature-key-file: /etc/aerospike/features/features.conf
    security: {}  # the braces are needed
    network:
      service: {port: 3000}
      fabric: {port: 3001}
      heartbeat: {port: 3002}
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: device
          files: [/opt/aerospike/data/test.dat]
          filesize: 4G
