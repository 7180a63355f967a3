# Clients inside Kubernetes use pod addresses. Those outside find a seed through the load balancer
# and, with "use services alternate" set, reach each server at its node's address and a NodePort.
# Community has no logins: limit who can reach those ports with your firewall.
apiVersion: asdb.aerospike.com/v1
kind: AerospikeCluster
metadata:
  name: exposed
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  podSpec:
    multiPodPerHost: true
  aerospikeNetworkPolicy:
    access: pod
    alternateAccess: hostExternal
  seedsFinderServices:
    loadBalancer:
      port: 3000
      loadBalancerSourceRanges: [203.0.113.0/24]
  validationPolicy:
    skipWorkDirValidate: true
  aerospikeConfig:
    network:
      service: {port: 3000}
      fabric: {port: 3001}
      heartbeat: {port: 3002}
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: memory
          data-size: 1G
