# Pods for a Karpenter NodePool named "databases" whose nodes carry the taint below.
# Every rule is hard, so the scheduler, provisioning and consolidation agree on the placement.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: provisioned
spec:
  size: 3
  image: aerospike:ce-8.1.1.1
  unschedulableTimeout: 15m
  podSpec:
    podManagementPolicy: Parallel # all pods go Pending together, so their nodes start together
    preferencePolicy: Require
    multiPodPerHost: false
    nodeSelector:
      karpenter.sh/nodepool: databases
      karpenter.sh/capacity-type: on-demand # a spot node can go before its data has moved
    tolerations:
      - {key: workload, value: database, effect: NoSchedule}
    topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: provisioned
    aerospikeContainer:
      resources:
        requests: {cpu: "2", memory: 4Gi}
        limits: {memory: 4Gi}
  validationPolicy:
    skipWorkDirValidate: true
  aerospikeConfig:
    namespaces:
      - name: test
        replication-factor: 2
        storage-engine:
          type: memory
          data-size: 1G
