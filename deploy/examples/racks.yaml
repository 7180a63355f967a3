# Two pods in each of three zones; put in your own zones' names.
# On Community, racks steer the pods only: both copies of a record may still be in one zone.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: zoned
spec:
  size: 6
  image: aerospike:ce-8.1.1.1
  rackConfig:
    racks:
      - id: 1
        zone: zone-a
      - id: 2
        zone: zone-b
      - id: 3
        zone: zone-c
  validationPolicy:
    skipWorkDirValidate: true
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: memory
          data-size: 1G
