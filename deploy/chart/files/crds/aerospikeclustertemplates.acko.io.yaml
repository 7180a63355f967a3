# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikeclustertemplates.acko.io
  labels:
    acko.io/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: acko.io
  scope: Cluster
  names:
    kind: AerospikeClusterTemplate
    listKind: AerospikeClusterTemplateList
    plural: aerospikeclustertemplates
    singular: aerospikeclustertemplate
    shortNames:
    - asct
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: '.metadata.creationTimestamp'
    - name: AntiAffinity
      type: string
      jsonPath: '.spec.scheduling.podAntiAffinityLevel'
    - name: StorageClass
      type: string
      jsonPath: '.spec.storage.storageClassName'
      priority: 1
    - name: Description
      type: string
      jsonPath: '.spec.description'
      priority: 1
    schema:
      openAPIV3Schema:
        description: Settings that AerospikeClusters can share.
        type: object
        required:
        - spec
        x-kubernetes-preserve-unknown-fields: true
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              description:
                description: What the template is for.
                type: string
                maxLength: 500
              image:
                description: Default for spec.image.
                type: string
                maxLength: 512
                pattern: ^[-A-Za-z0-9_.:/@+\[\]]*$
              size:
                description: Default for spec.size; the starting size under an autoscaler.
                type: integer
                minimum: 1
                maximum: 256
              resources:
                description: Default for the server's requests and limits.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              aerospikeConfig:
                description: Defaults for spec.aerospikeConfig.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  service:
                    description: Defaults for the service section.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  namespaceDefaults:
                    description: Defaults for every namespace.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  network:
                    description: Defaults for the network section.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      heartbeat:
                        description: Defaults for network.heartbeat.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          mode:
                            description: Only mesh works on Kubernetes.
                            type: string
                            enum:
                            - mesh
                          interval:
                            description: Milliseconds between heartbeats.
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                          timeout:
                            description: Missed heartbeats after which a node is gone.
                            type: integer
                            minimum: 0
                            maximum: 2147483647
              scheduling:
                description: Defaults for spec.podSpec.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  podAntiAffinityLevel:
                    description: 'Keep pods on separate nodes, unless the cluster has an anti-affinity
                      of its own. Default: none.'
                    type: string
                    enum:
                    - none
                    - preferred
                    - required
                  nodeAffinity:
                    description: Default for the node affinity.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: Default for podSpec.tolerations.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  topologySpreadConstraints:
                    description: Default for podSpec.topologySpreadConstraints.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  podManagementPolicy:
                    description: Default for podSpec.podManagementPolicy.
                    type: string
                    enum:
                    - OrderedReady
                    - Parallel
              storage:
                description: 'For a cluster with no volumes: a claim named data, at /opt/aerospike/data.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  storageClassName:
                    description: The claims' storage class.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  volumeMode:
                    description: 'Default: Filesystem.'
                    type: string
                    enum:
                    - Filesystem
                    - Block
                  accessModes:
                    description: 'Default: ReadWriteOnce.'
                    type: array
                    items:
                      type: string
                      enum:
                      - ReadWriteOnce
                      - ReadWriteOncePod
                      - ReadOnlyMany
                      - ReadWriteMany
                  resources:
                    description: 'requests.storage is the size. Default: 1Gi.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  localPVRequired:
                    description: 'Is not enforced: check that the storage class is local and has volumeBindingMode
                      WaitForFirstConsumer.'
                    type: boolean
              rackConfig:
                description: What the racks' placement should be.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  maxRacksPerNode:
                    description: Warns unless the pods are kept on separate nodes, which enforces it.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
              monitoring:
                description: Default for spec.monitoring.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  enabled:
                    description: Add the exporter sidecar and a metrics Service.
                    type: boolean
                  exporterImage:
                    description: 'Default: aerospike/aerospike-prometheus-exporter:1.34.0.'
                    type: string
                    maxLength: 512
                    pattern: ^[-A-Za-z0-9_.:/@+\[\]]*$
                  port:
                    description: 'The exporter''s port. Default: 9145.'
                    type: integer
                    minimum: 1
                    maximum: 65535
                  resources:
                    description: The exporter's requests and limits.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  env:
                    description: Variables for the exporter; these win over ours.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  metricLabels:
                    description: Labels added to every metric.
                    type: object
                    additionalProperties:
                      type: string
                  serviceMonitor:
                    description: Scraping by the Prometheus operator.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create a ServiceMonitor.
                        type: boolean
                      interval:
                        description: 'Time between scrapes. Default: 30s.'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$
                      labels:
                        description: Labels by which Prometheus selects it.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  prometheusRule:
                    description: Alerts for the Prometheus operator.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      enabled:
                        description: Create a PrometheusRule.
                        type: boolean
                      labels:
                        description: Labels by which Prometheus selects it.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      customRules:
                        description: Rule groups that replace the built-in alerts.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
              aerospikeNetworkPolicy:
                description: Default for spec.aerospikeNetworkPolicy.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  accessType:
                    description: 'The address advertised to clients. Default: pod.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                  alternateAccessType:
                    description: 'The alternate address advertised to clients. Default: pod.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                  fabricType:
                    description: 'The address used between nodes: pod (default), or configuredIP for a
                      secondary network.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                  customAccessNetworkNames:
                    description: Secondary networks for the access address.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
                  customAlternateAccessNetworkNames:
                    description: Secondary networks for the alternate address.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
                  customFabricNetworkNames:
                    description: Secondary networks for the fabric.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
          status:
            description: What the operator last saw.
            type: object
            properties:
              usedBy:
                description: The clusters that use it.
                type: array
                items:
                  type: string
