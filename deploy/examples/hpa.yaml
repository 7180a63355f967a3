# A HorizontalPodAutoscaler owns the size: the annotations hand it over, so there is no spec.size.
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata:
  name: elastic
  annotations:
    acko.io/autoscaler-min-size: "3"
    acko.io/autoscaler-max-size: "6"
spec:
  image: aerospike:ce-8.1.1.1
  podSpec:
    aerospikeContainer:
      resources:
        requests: {cpu: "1", memory: 2Gi}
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
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: elastic
spec:
  scaleTargetRef:
    apiVersion: acko.io/v1alpha1
    kind: AerospikeCluster
    name: elastic
  minReplicas: 3
  maxReplicas: 6
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: aerospike-server
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    scaleUp:
      # Migrations after a change of size use CPU themselves: let them end before growing again.
      stabilizationWindowSeconds: 300
