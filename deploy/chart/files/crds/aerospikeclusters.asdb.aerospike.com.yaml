# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikeclusters.asdb.aerospike.com
  labels:
    acko.io/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: asdb.aerospike.com
  scope: Namespaced
  names:
    kind: AerospikeCluster
    listKind: AerospikeClusterList
    plural: aerospikeclusters
    singular: aerospikecluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: '.spec.size'
        statusReplicasPath: '.status.size'
        labelSelectorPath: '.status.selector'
    additionalPrinterColumns:
    - name: Size
      type: integer
      jsonPath: '.spec.size'
    - name: Ready
      type: string
      jsonPath: '.status.health'
    - name: Version
      type: string
      jsonPath: '.status.version'
    - name: Used
      type: string
      jsonPath: '.status.fullest'
    - name: Image
      type: string
      jsonPath: '.spec.image'
      priority: 1
    - name: MultiPodPerHost
      type: boolean
      jsonPath: '.spec.podSpec.multiPodPerHost'
      priority: 1
    - name: HostNetwork
      type: boolean
      jsonPath: '.spec.podSpec.hostNetwork'
      priority: 1
    - name: Age
      type: date
      jsonPath: '.metadata.creationTimestamp'
    - name: Phase
      type: string
      jsonPath: '.status.phase'
    - name: PhaseReason
      type: string
      jsonPath: '.status.phaseReason'
      priority: 1
    - name: Reason
      type: string
      jsonPath: '.status.reason'
    schema:
      openAPIV3Schema:
        description: An Aerospike cluster.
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
              size:
                description: The number of pods, at most 8 on Community. Leave it out to use a template's,
                  or under an autoscaler. 0 is accepted only with a template, and means its size.
                type: integer
                minimum: 0
                maximum: 256
              image:
                description: The server's image. Its name tells the edition, its tag the version.
                type: string
                maxLength: 512
                pattern: ^[-A-Za-z0-9_.:/@+\[\]]*$
              aerospikeConfig:
                description: 'aerospike.conf as a map: a section is a map, and `namespaces` is a list
                  of them, each with its `name`. Parameters keep the server''s own names, such as replication-factor.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              enableDynamicConfigUpdate:
                description: Apply config changes live where the server can, with no restart.
                type: boolean
              refillOnColdStart:
                description: Have a restarted pod start empty and refill from the others, where its own
                  disk would bring deleted records back. Set it to false to prefer speed.
                type: boolean
              storage:
                description: The pods' volumes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  volumes:
                    description: The pods' volumes. A claim may grow; any other change to one needs a
                      new rack revision.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      properties:
                        initMethod:
                          description: 'How a new volume is cleaned, once, before its first use. Default:
                            none.'
                          type: string
                          enum:
                          - none
                          - deleteFiles
                          - dd
                          - blkdiscard
                          - headerCleanup
                          - blkdiscardWithHeaderCleanup
                          - ''
                        wipeMethod:
                          description: 'How a volume with stale data is cleaned before reuse. Default
                            in asdb.aerospike.com: deleteFiles, or dd for a Block volume.'
                          type: string
                          enum:
                          - none
                          - deleteFiles
                          - dd
                          - blkdiscard
                          - headerCleanup
                          - blkdiscardWithHeaderCleanup
                          - ''
                        cascadeDelete:
                          description: 'Delete the claim when its pod or the cluster is gone for good.
                            Default: false.'
                          type: boolean
                        effectiveInitMethod:
                          description: Found in manifests exported from another operator. Accepted and
                            ignored.
                          type: string
                        effectiveWipeMethod:
                          description: Found in manifests exported from another operator. Accepted and
                            ignored.
                          type: string
                        effectiveCascadeDelete:
                          description: Found in manifests exported from another operator. Accepted and
                            ignored.
                          type: boolean
                        name:
                          description: Claims are named <name>-<pod>.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        source:
                          description: 'What backs it: exactly one source.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            persistentVolume:
                              description: A claim for each pod.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                              - size
                              properties:
                                size:
                                  description: Size of each claim. Raising it expands the claims in place.
                                  x-kubernetes-int-or-string: true
                                storageClass:
                                  description: 'Default: the cluster''s default class.'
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
                                selector:
                                  description: Which PersistentVolumes may bind.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                metadata:
                                  description: Added to the claims, existing ones too. An entry that you
                                    remove stays.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    labels:
                                      description: Labels to add.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    annotations:
                                      description: Annotations to add.
                                      type: object
                                      additionalProperties:
                                        type: string
                            emptyDir:
                              description: Lives as long as the pod.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            secret:
                              description: A Secret's keys as files.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            configMap:
                              description: A ConfigMap's keys as files.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            hostPath:
                              description: A path on the node.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                          - rule: '(has(self.persistentVolume) ? 1 : 0) + (has(self.emptyDir) ? 1 : 0)
                              + (has(self.secret) ? 1 : 0) + (has(self.configMap) ? 1 : 0) + (has(self.hostPath)
                              ? 1 : 0) == 1'
                            message: needs exactly one of persistentVolume, emptyDir, secret, configMap,
                              hostPath
                        aerospike:
                          description: Attach it to the server.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                          - path
                          properties:
                            path:
                              description: Where the directory or device appears.
                              type: string
                              maxLength: 1024
                              pattern: ^/[^:]*$
                            mountOptions:
                              description: How it is mounted.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                readOnly:
                                  description: Mount read-only.
                                  type: boolean
                                subPath:
                                  description: Mount this path within the volume, not its root.
                                  type: string
                                subPathExpr:
                                  description: Like subPath, with $(VARIABLES) expanded.
                                  type: string
                                mountPropagation:
                                  description: As in a volumeMount.
                                  type: string
                                  enum:
                                  - None
                                  - HostToContainer
                                  - Bidirectional
                        sidecars:
                          description: Attach it to sidecars.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            required:
                            - path
                            - containerName
                            properties:
                              path:
                                description: Where the directory or device appears.
                                type: string
                                maxLength: 1024
                                pattern: ^/[^:]*$
                              mountOptions:
                                description: How it is mounted.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  readOnly:
                                    description: Mount read-only.
                                    type: boolean
                                  subPath:
                                    description: Mount this path within the volume, not its root.
                                    type: string
                                  subPathExpr:
                                    description: Like subPath, with $(VARIABLES) expanded.
                                    type: string
                                  mountPropagation:
                                    description: As in a volumeMount.
                                    type: string
                                    enum:
                                    - None
                                    - HostToContainer
                                    - Bidirectional
                              containerName:
                                description: The container to attach it to.
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        initContainers:
                          description: Attach it to init containers.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            required:
                            - path
                            - containerName
                            properties:
                              path:
                                description: Where the directory or device appears.
                                type: string
                                maxLength: 1024
                                pattern: ^/[^:]*$
                              mountOptions:
                                description: How it is mounted.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  readOnly:
                                    description: Mount read-only.
                                    type: boolean
                                  subPath:
                                    description: Mount this path within the volume, not its root.
                                    type: string
                                  subPathExpr:
                                    description: Like subPath, with $(VARIABLES) expanded.
                                    type: string
                                  mountPropagation:
                                    description: As in a volumeMount.
                                    type: string
                                    enum:
                                    - None
                                    - HostToContainer
                                    - Bidirectional
                              containerName:
                                description: The container to attach it to.
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      x-kubernetes-validations:
                      - rule: '!self.name.startsWith(''acko-'')'
                        message: names that start with 'acko-' are the operator's; choose another
                        fieldPath: '.name'
                    maxItems: 48
                  filesystemVolumePolicy:
                    description: Defaults for Filesystem claims.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      initMethod:
                        description: 'How a new volume is cleaned, once, before its first use. Default:
                          none.'
                        type: string
                        enum:
                        - none
                        - deleteFiles
                        - dd
                        - blkdiscard
                        - headerCleanup
                        - blkdiscardWithHeaderCleanup
                        - ''
                      wipeMethod:
                        description: 'How a volume with stale data is cleaned before reuse. Default in
                          asdb.aerospike.com: deleteFiles, or dd for a Block volume.'
                        type: string
                        enum:
                        - none
                        - deleteFiles
                        - dd
                        - blkdiscard
                        - headerCleanup
                        - blkdiscardWithHeaderCleanup
                        - ''
                      cascadeDelete:
                        description: 'Delete the claim when its pod or the cluster is gone for good. Default:
                          false.'
                        type: boolean
                      effectiveInitMethod:
                        description: Found in manifests exported from another operator. Accepted and ignored.
                        type: string
                      effectiveWipeMethod:
                        description: Found in manifests exported from another operator. Accepted and ignored.
                        type: string
                      effectiveCascadeDelete:
                        description: Found in manifests exported from another operator. Accepted and ignored.
                        type: boolean
                  blockVolumePolicy:
                    description: Defaults for Block claims.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      initMethod:
                        description: 'How a new volume is cleaned, once, before its first use. Default:
                          none.'
                        type: string
                        enum:
                        - none
                        - deleteFiles
                        - dd
                        - blkdiscard
                        - headerCleanup
                        - blkdiscardWithHeaderCleanup
                        - ''
                      wipeMethod:
                        description: 'How a volume with stale data is cleaned before reuse. Default in
                          asdb.aerospike.com: deleteFiles, or dd for a Block volume.'
                        type: string
                        enum:
                        - none
                        - deleteFiles
                        - dd
                        - blkdiscard
                        - headerCleanup
                        - blkdiscardWithHeaderCleanup
                        - ''
                      cascadeDelete:
                        description: 'Delete the claim when its pod or the cluster is gone for good. Default:
                          false.'
                        type: boolean
                      effectiveInitMethod:
                        description: Found in manifests exported from another operator. Accepted and ignored.
                        type: string
                      effectiveWipeMethod:
                        description: Found in manifests exported from another operator. Accepted and ignored.
                        type: string
                      effectiveCascadeDelete:
                        description: Found in manifests exported from another operator. Accepted and ignored.
                        type: boolean
                  cleanupThreads:
                    description: 'Volumes cleaned at once. Default: 1.'
                    type: integer
                    minimum: 0
                    maximum: 1024
                  localStorageClasses:
                    description: The storage classes whose volumes are tied to one node.
                    type: array
                    items:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  deleteLocalStorageOnRestart:
                    description: Replace a pod's local claims at each planned restart, so it can move.
                    type: boolean
                  deleteLocalStorageOnPodRecovery:
                    description: Replace the local claims of a pod whose node is gone, once the other
                      nodes hold every partition.
                    type: boolean
                x-kubernetes-validations:
                - rule: '!has(self.deleteLocalStorageOnRestart) || !self.deleteLocalStorageOnRestart ||
                    (has(self.localStorageClasses) && size(self.localStorageClasses) > 0)'
                  message: needs localStorageClasses; list the classes that are local
                  fieldPath: '.deleteLocalStorageOnRestart'
                - rule: '!has(self.deleteLocalStorageOnPodRecovery) || !self.deleteLocalStorageOnPodRecovery
                    || (has(self.localStorageClasses) && size(self.localStorageClasses) > 0)'
                  message: needs localStorageClasses; list the classes that are local
                  fieldPath: '.deleteLocalStorageOnPodRecovery'
              podSpec:
                description: The pods' scheduling, containers and metadata.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  affinity:
                    description: Affinity rules. A rack's zone and other pins are ANDed in.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: Taints that the pods tolerate.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  nodeSelector:
                    description: Labels that a node must have.
                    type: object
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  topologySpreadConstraints:
                    description: How the pods spread over the topology.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  preferencePolicy:
                    description: 'What becomes of soft scheduling rules: Respect (default) passes them
                      on, Ignore strips them, Require makes pod affinity, anti-affinity and spread hard.'
                    type: string
                    enum:
                    - Respect
                    - Ignore
                    - Require
                  multiPodPerHost:
                    description: Whether pods may share a node. Unset, they may in acko.io without hostNetwork;
                      in asdb.aerospike.com they may not, and use host ports.
                    type: boolean
                  priorityClassName:
                    description: The pods' PriorityClass.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  podManagementPolicy:
                    description: 'Add pods one at a time, or all at once. Default: OrderedReady in acko.io,
                      Parallel in asdb.aerospike.com.'
                    type: string
                    enum:
                    - OrderedReady
                    - Parallel
                  readinessGateEnabled:
                    description: Keep a pod unready until its node has joined and finished migrating.
                    type: boolean
                  terminationGracePeriodSeconds:
                    description: 'Time to stop cleanly. Default: 60.'
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                  aerospikeContainer:
                    description: The server's container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      resources:
                        description: Requests and limits.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      securityContext:
                        description: The container's security context.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                  aerospikeInitContainer:
                    description: The container that prepares volumes.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      resources:
                        description: Requests and limits.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      securityContext:
                        description: The container's security context.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      imageRegistry:
                        description: 'Has no effect: the init container runs the server''s image.'
                        type: string
                      imageRegistryNamespace:
                        description: 'Has no effect: the init container runs the server''s image.'
                        type: string
                      imageNameAndTag:
                        description: 'Has no effect: the init container runs the server''s image.'
                        type: string
                  sidecars:
                    description: Containers to run beside the server.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  initContainers:
                    description: Init containers. They run after the operator's, unless an entry named
                      aerospike-init marks its place.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  securityContext:
                    description: The pods' security context. In asdb.aerospike.com, fsGroup defaults to
                      0.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The pods' account. They need no API access.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  imagePullSecrets:
                    description: Secrets for pulling images.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  hostNetwork:
                    description: Use the node's network.
                    type: boolean
                  dnsPolicy:
                    description: 'Default: ClusterFirst, or ClusterFirstWithHostNet with hostNetwork.'
                    type: string
                    enum:
                    - ''
                    - ClusterFirst
                    - ClusterFirstWithHostNet
                    - Default
                    - None
                  dnsConfig:
                    description: Resolver settings; needed with dnsPolicy None.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: Added to the pods.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      labels:
                        description: Labels to add.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      annotations:
                        description: Annotations to add.
                        type: object
                        additionalProperties:
                          type: string
                  effectiveDNSPolicy:
                    description: Found in manifests exported from another operator. Accepted and ignored.
                    type: string
              rackConfig:
                description: Racks, and the pace of changes.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  racks:
                    description: 'One StatefulSet each. Pods spread evenly, the remainder in this order.
                      Default: one rack with id 0.'
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required:
                      - id
                      properties:
                        id:
                          description: Unique; part of the pods' names.
                          type: integer
                          minimum: 0
                          maximum: 1000000
                        revision:
                          description: Part of the pods' names, in lower case and with '-' for '.' and
                            '_'. Changing it moves the rack to new pods and volumes.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        zone:
                          description: Pins it to this topology.kubernetes.io/zone.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        region:
                          description: Pins it to this topology.kubernetes.io/region.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        nodeName:
                          description: Pins it to this kubernetes.io/hostname.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        rackLabel:
                          description: Pins it to nodes whose label acko.io/rack (aerospike.com/rack-label
                            in asdb.aerospike.com) has this value.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        aerospikeConfig:
                          description: Merged over the cluster's. In acko.io a list replaces the cluster's;
                            in asdb.aerospike.com entries merge by name.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        storage:
                          description: Replaces the cluster's storage.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            volumes:
                              description: The pods' volumes. A claim may grow; any other change to one
                                needs a new rack revision.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                required:
                                - name
                                properties:
                                  initMethod:
                                    description: 'How a new volume is cleaned, once, before its first
                                      use. Default: none.'
                                    type: string
                                    enum:
                                    - none
                                    - deleteFiles
                                    - dd
                                    - blkdiscard
                                    - headerCleanup
                                    - blkdiscardWithHeaderCleanup
                                    - ''
                                  wipeMethod:
                                    description: 'How a volume with stale data is cleaned before reuse.
                                      Default in asdb.aerospike.com: deleteFiles, or dd for a Block volume.'
                                    type: string
                                    enum:
                                    - none
                                    - deleteFiles
                                    - dd
                                    - blkdiscard
                                    - headerCleanup
                                    - blkdiscardWithHeaderCleanup
                                    - ''
                                  cascadeDelete:
                                    description: 'Delete the claim when its pod or the cluster is gone
                                      for good. Default: false.'
                                    type: boolean
                                  effectiveInitMethod:
                                    description: Found in manifests exported from another operator. Accepted
                                      and ignored.
                                    type: string
                                  effectiveWipeMethod:
                                    description: Found in manifests exported from another operator. Accepted
                                      and ignored.
                                    type: string
                                  effectiveCascadeDelete:
                                    description: Found in manifests exported from another operator. Accepted
                                      and ignored.
                                    type: boolean
                                  name:
                                    description: Claims are named <name>-<pod>.
                                    type: string
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  source:
                                    description: 'What backs it: exactly one source.'
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      persistentVolume:
                                        description: A claim for each pod.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - size
                                        properties:
                                          size:
                                            description: Size of each claim. Raising it expands the claims
                                              in place.
                                            x-kubernetes-int-or-string: true
                                          storageClass:
                                            description: 'Default: the cluster''s default class.'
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
                                          selector:
                                            description: Which PersistentVolumes may bind.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          metadata:
                                            description: Added to the claims, existing ones too. An entry
                                              that you remove stays.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                            properties:
                                              labels:
                                                description: Labels to add.
                                                type: object
                                                additionalProperties:
                                                  type: string
                                                  maxLength: 63
                                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                              annotations:
                                                description: Annotations to add.
                                                type: object
                                                additionalProperties:
                                                  type: string
                                      emptyDir:
                                        description: Lives as long as the pod.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      secret:
                                        description: A Secret's keys as files.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      configMap:
                                        description: A ConfigMap's keys as files.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      hostPath:
                                        description: A path on the node.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    x-kubernetes-validations:
                                    - rule: '(has(self.persistentVolume) ? 1 : 0) + (has(self.emptyDir)
                                        ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.configMap) ?
                                        1 : 0) + (has(self.hostPath) ? 1 : 0) == 1'
                                      message: needs exactly one of persistentVolume, emptyDir, secret,
                                        configMap, hostPath
                                  aerospike:
                                    description: Attach it to the server.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    required:
                                    - path
                                    properties:
                                      path:
                                        description: Where the directory or device appears.
                                        type: string
                                        maxLength: 1024
                                        pattern: ^/[^:]*$
                                      mountOptions:
                                        description: How it is mounted.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                        properties:
                                          readOnly:
                                            description: Mount read-only.
                                            type: boolean
                                          subPath:
                                            description: Mount this path within the volume, not its root.
                                            type: string
                                          subPathExpr:
                                            description: Like subPath, with $(VARIABLES) expanded.
                                            type: string
                                          mountPropagation:
                                            description: As in a volumeMount.
                                            type: string
                                            enum:
                                            - None
                                            - HostToContainer
                                            - Bidirectional
                                  sidecars:
                                    description: Attach it to sidecars.
                                    type: array
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                      required:
                                      - path
                                      - containerName
                                      properties:
                                        path:
                                          description: Where the directory or device appears.
                                          type: string
                                          maxLength: 1024
                                          pattern: ^/[^:]*$
                                        mountOptions:
                                          description: How it is mounted.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            readOnly:
                                              description: Mount read-only.
                                              type: boolean
                                            subPath:
                                              description: Mount this path within the volume, not its
                                                root.
                                              type: string
                                            subPathExpr:
                                              description: Like subPath, with $(VARIABLES) expanded.
                                              type: string
                                            mountPropagation:
                                              description: As in a volumeMount.
                                              type: string
                                              enum:
                                              - None
                                              - HostToContainer
                                              - Bidirectional
                                        containerName:
                                          description: The container to attach it to.
                                          type: string
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  initContainers:
                                    description: Attach it to init containers.
                                    type: array
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                      required:
                                      - path
                                      - containerName
                                      properties:
                                        path:
                                          description: Where the directory or device appears.
                                          type: string
                                          maxLength: 1024
                                          pattern: ^/[^:]*$
                                        mountOptions:
                                          description: How it is mounted.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            readOnly:
                                              description: Mount read-only.
                                              type: boolean
                                            subPath:
                                              description: Mount this path within the volume, not its
                                                root.
                                              type: string
                                            subPathExpr:
                                              description: Like subPath, with $(VARIABLES) expanded.
                                              type: string
                                            mountPropagation:
                                              description: As in a volumeMount.
                                              type: string
                                              enum:
                                              - None
                                              - HostToContainer
                                              - Bidirectional
                                        containerName:
                                          description: The container to attach it to.
                                          type: string
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                x-kubernetes-validations:
                                - rule: '!self.name.startsWith(''acko-'')'
                                  message: names that start with 'acko-' are the operator's; choose another
                                  fieldPath: '.name'
                              maxItems: 48
                            filesystemVolumePolicy:
                              description: Defaults for Filesystem claims.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                initMethod:
                                  description: 'How a new volume is cleaned, once, before its first use.
                                    Default: none.'
                                  type: string
                                  enum:
                                  - none
                                  - deleteFiles
                                  - dd
                                  - blkdiscard
                                  - headerCleanup
                                  - blkdiscardWithHeaderCleanup
                                  - ''
                                wipeMethod:
                                  description: 'How a volume with stale data is cleaned before reuse.
                                    Default in asdb.aerospike.com: deleteFiles, or dd for a Block volume.'
                                  type: string
                                  enum:
                                  - none
                                  - deleteFiles
                                  - dd
                                  - blkdiscard
                                  - headerCleanup
                                  - blkdiscardWithHeaderCleanup
                                  - ''
                                cascadeDelete:
                                  description: 'Delete the claim when its pod or the cluster is gone for
                                    good. Default: false.'
                                  type: boolean
                                effectiveInitMethod:
                                  description: Found in manifests exported from another operator. Accepted
                                    and ignored.
                                  type: string
                                effectiveWipeMethod:
                                  description: Found in manifests exported from another operator. Accepted
                                    and ignored.
                                  type: string
                                effectiveCascadeDelete:
                                  description: Found in manifests exported from another operator. Accepted
                                    and ignored.
                                  type: boolean
                            blockVolumePolicy:
                              description: Defaults for Block claims.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                initMethod:
                                  description: 'How a new volume is cleaned, once, before its first use.
                                    Default: none.'
                                  type: string
                                  enum:
                                  - none
                                  - deleteFiles
                                  - dd
                                  - blkdiscard
                                  - headerCleanup
                                  - blkdiscardWithHeaderCleanup
                                  - ''
                                wipeMethod:
                                  description: 'How a volume with stale data is cleaned before reuse.
                                    Default in asdb.aerospike.com: deleteFiles, or dd for a Block volume.'
                                  type: string
                                  enum:
                                  - none
                                  - deleteFiles
                                  - dd
                                  - blkdiscard
                                  - headerCleanup
                                  - blkdiscardWithHeaderCleanup
                                  - ''
                                cascadeDelete:
                                  description: 'Delete the claim when its pod or the cluster is gone for
                                    good. Default: false.'
                                  type: boolean
                                effectiveInitMethod:
                                  description: Found in manifests exported from another operator. Accepted
                                    and ignored.
                                  type: string
                                effectiveWipeMethod:
                                  description: Found in manifests exported from another operator. Accepted
                                    and ignored.
                                  type: string
                                effectiveCascadeDelete:
                                  description: Found in manifests exported from another operator. Accepted
                                    and ignored.
                                  type: boolean
                            cleanupThreads:
                              description: 'Volumes cleaned at once. Default: 1.'
                              type: integer
                              minimum: 0
                              maximum: 1024
                            localStorageClasses:
                              description: The storage classes whose volumes are tied to one node.
                              type: array
                              items:
                                type: string
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            deleteLocalStorageOnRestart:
                              description: Replace a pod's local claims at each planned restart, so it
                                can move.
                              type: boolean
                            deleteLocalStorageOnPodRecovery:
                              description: Replace the local claims of a pod whose node is gone, once
                                the other nodes hold every partition.
                              type: boolean
                          x-kubernetes-validations:
                          - rule: '!has(self.deleteLocalStorageOnRestart) || !self.deleteLocalStorageOnRestart
                              || (has(self.localStorageClasses) && size(self.localStorageClasses) > 0)'
                            message: needs localStorageClasses; list the classes that are local
                            fieldPath: '.deleteLocalStorageOnRestart'
                          - rule: '!has(self.deleteLocalStorageOnPodRecovery) || !self.deleteLocalStorageOnPodRecovery
                              || (has(self.localStorageClasses) && size(self.localStorageClasses) > 0)'
                            message: needs localStorageClasses; list the classes that are local
                            fieldPath: '.deleteLocalStorageOnPodRecovery'
                        podSpec:
                          description: Each field that is set replaces the cluster's.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            affinity:
                              description: Affinity rules. A rack's zone and other pins are ANDed in.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            tolerations:
                              description: Taints that the pods tolerate.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            nodeSelector:
                              description: Labels that a node must have.
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        forceBlockFromRoster:
                          description: Keep the whole rack off the strong-consistency roster. Enterprise
                            only.
                          type: boolean
                        effectiveAerospikeConfig:
                          description: Found in manifests exported from another operator. Accepted and
                            ignored.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        effectiveStorage:
                          description: Found in manifests exported from another operator. Accepted and
                            ignored.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        effectivePodSpec:
                          description: Found in manifests exported from another operator. Accepted and
                            ignored.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                    maxItems: 128
                  namespaces:
                    description: Namespaces whose copies are kept on separate racks. Warns on Community.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
                  rollingUpdateBatchSize:
                    description: 'Pods of a rack restarted together, as far as is safe. Default: 1.'
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000
                    pattern: ^(100|[0-9]{1,2})%$
                  scaleDownBatchSize:
                    description: 'Pods of a rack removed together, as far as is safe. Default: 1.'
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000
                    pattern: ^(100|[0-9]{1,2})%$
                  maxIgnorablePods:
                    description: 'Pending or failed pods per rack that do not hold up a change. Default:
                      0.'
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000
                    pattern: ^(100|[0-9]{1,2})%$
                x-kubernetes-validations:
                - rule: '!has(self.racks) || self.racks.all(a, self.racks.exists_one(b, a.id == b.id))'
                  message: two racks have the same id; give each its own
                  fieldPath: '.racks'
              enableRackIDOverride:
                description: Let a pod's annotation acko.io/override-rack-id set its rack. Warns on Community.
                type: boolean
              maxUnavailable:
                description: 'The most pods that evictions may take from a settled cluster. Default: 1.'
                x-kubernetes-int-or-string: true
                minimum: 0
                maximum: 1000000
                pattern: ^(100|[0-9]{1,2})%$
              disablePDB:
                description: Keep no PodDisruptionBudget.
                type: boolean
              paused:
                description: Roll out no edit and restart nothing. Status and refills go on.
                type: boolean
              hibernated:
                description: Stop every pod and keep the volumes. Set it to false to bring them back.
                type: boolean
              deletionProtection:
                description: Refuse to delete this cluster, or its Kubernetes namespace.
                type: boolean
              maintenanceWindows:
                description: 'Restarts and removals start only inside one of these. Growth, live changes,
                  repairs and drains do not wait. Default: any time.'
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - schedule
                  - duration
                  properties:
                    schedule:
                      description: When it opens, as five-field cron.
                      type: string
                      maxLength: 200
                    duration:
                      description: How long it stays open.
                      type: string
                      pattern: ^(0|(([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)){1,4})$
                    timeZone:
                      description: 'Such as Europe/Paris. Default: UTC.'
                      type: string
                      maxLength: 64
                maxItems: 32
              allowedClients:
                description: 'The only clients that a network policy lets connect. Default: all.'
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    namespace:
                      description: Its pods. With `labels`, the default is the cluster's.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    labels:
                      description: Only the pods that have these.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    cidr:
                      description: A range of addresses, in place of pods.
                      type: string
                maxItems: 256
              operations:
                description: A one-off restart.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - kind
                  - id
                  properties:
                    kind:
                      description: WarmRestart keeps shared memory; on Community it warns and restarts
                        the pod.
                      type: string
                      enum:
                      - WarmRestart
                      - PodRestart
                    id:
                      description: Each id runs once.
                      type: string
                      minLength: 1
                      maxLength: 20
                    podList:
                      description: 'The pods to restart. Default: all.'
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                      maxItems: 256
                maxItems: 1
              k8sNodeBlockList:
                description: Kubernetes nodes to keep off. Pods on them are moved safely.
                type: array
                items:
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
              unschedulableTimeout:
                description: 'How long a pod may wait for a node before the cluster is Degraded. Default:
                  the operator''s --unschedulable-timeout.'
                type: string
                pattern: ^(0|(([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)){1,4})$
              ignoreSidecarFailure:
                description: Carry on when only a sidecar is failing.
                type: boolean
              validationPolicy:
                description: Checks to leave out.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  skipWorkDirValidate:
                    description: Do not warn of a work directory that is on no persistent volume.
                    type: boolean
                  skipXdrDlogFileValidate:
                    description: 'Has no effect: servers no longer keep an XDR digest log.'
                    type: boolean
              aerospikeNetworkPolicy:
                description: Which addresses the nodes advertise.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  access:
                    description: 'The address advertised to clients. Default: hostInternal.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                    - customInterface
                  alternateAccess:
                    description: 'The alternate address advertised to clients. Default: hostExternal.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                    - customInterface
                  tlsAccess:
                    description: 'As access, where TLS is on. Default: hostInternal.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                    - customInterface
                  tlsAlternateAccess:
                    description: 'As alternateAccess, where TLS is on. Default: hostExternal.'
                    type: string
                    enum:
                    - pod
                    - hostInternal
                    - hostExternal
                    - configuredIP
                    - customInterface
                  fabric:
                    description: Use a secondary network between nodes.
                    type: string
                    enum:
                    - customInterface
                  tlsFabric:
                    description: As fabric, where TLS is on.
                    type: string
                    enum:
                    - customInterface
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
                  customTLSAccessNetworkNames:
                    description: Secondary networks for tlsAccess.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
                  customTLSAlternateAccessNetworkNames:
                    description: Secondary networks for tlsAlternateAccess.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
                  customTLSFabricNetworkNames:
                    description: Secondary networks for tlsFabric.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
              seedsFinderServices:
                description: A seed address for outside clients.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  loadBalancer:
                    description: Create the LoadBalancer Service <cluster>-lb.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      port:
                        description: 'Default: 3000 in acko.io, targetPort in asdb.aerospike.com.'
                        type: integer
                        minimum: 1
                        maximum: 65535
                      targetPort:
                        description: 'Default: the server''s TLS service port if any, else its service
                          port.'
                        type: integer
                        minimum: 1
                        maximum: 65535
                      portName:
                        description: The name of the Service's port.
                        type: string
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                      externalTrafficPolicy:
                        description: As in a Service.
                        type: string
                        enum:
                        - Cluster
                        - Local
                      loadBalancerSourceRanges:
                        description: The CIDR ranges that may connect.
                        type: array
                        items:
                          type: string
                      annotations:
                        description: Annotations to add.
                        type: object
                        additionalProperties:
                          type: string
              headlessService:
                description: The Service <cluster>.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  metadata:
                    description: Added to the Service.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      labels:
                        description: Labels to add.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      annotations:
                        description: Annotations to add.
                        type: object
                        additionalProperties:
                          type: string
              podService:
                description: The per-pod Services. In acko.io, its presence creates them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  metadata:
                    description: Added to the Service.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      labels:
                        description: Labels to add.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      annotations:
                        description: Annotations to add.
                        type: object
                        additionalProperties:
                          type: string
              aerospikeAccessControl:
                description: Users and roles; needs aerospikeConfig.security. Enterprise only.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  users:
                    description: The operator logs in as the one named admin, or else the first, that
                      has the roles sys-admin and user-admin. Enterprise only.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      properties:
                        name:
                          description: The user's name. Enterprise only.
                          type: string
                          maxLength: 63
                          pattern: ^[^:;]+$
                        secretName:
                          description: The Secret whose key `password` holds the password. Enterprise
                            only.
                          type: string
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                        roles:
                          description: Built-in roles, or those defined here. Enterprise only.
                          type: array
                          items:
                            type: string
                        authMode:
                          description: Internal (default) uses a password. PKIOnly uses a certificate,
                            for good, and needs server 8.1. Enterprise only.
                          type: string
                          enum:
                          - Internal
                          - PKIOnly
                    maxItems: 1024
                  roles:
                    description: Roles besides the built-in ones. Enterprise only.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      properties:
                        name:
                          description: The role's name. Enterprise only.
                          type: string
                          maxLength: 63
                          pattern: ^[^:;]+$
                        privileges:
                          description: Each is code[.namespace[.set]]. Enterprise only.
                          type: array
                          items:
                            type: string
                        whitelist:
                          description: The addresses or CIDR ranges that may use it. Enterprise only.
                          type: array
                          items:
                            type: string
                        readQuota:
                          description: Reads per second; needs security.enable-quotas. Enterprise only.
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                        writeQuota:
                          description: Writes per second; needs security.enable-quotas. Enterprise only.
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                    maxItems: 1024
                  adminPolicy:
                    description: How users and roles are administered. Enterprise only.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      timeout:
                        description: 'Milliseconds per call. Default: 2000. Enterprise only.'
                        type: integer
                        minimum: 0
                        maximum: 300000
              operatorClientCert:
                description: How the operator connects over TLS. Enterprise only.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  tlsClientName:
                    description: The name in the operator's certificate. Warns if the server's tls-authenticate-client
                      lists only others. Enterprise only.
                    type: string
                  secretCertSource:
                    description: Read the files from a Secret. Enterprise only.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                    - secretName
                    properties:
                      secretName:
                        description: The Secret's name. Enterprise only.
                        type: string
                        minLength: 1
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      secretNamespace:
                        description: Deprecated. Only the cluster's own is accepted. Enterprise only.
                        type: string
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                      caCertsFilename:
                        description: The key that holds the authorities. Enterprise only.
                        type: string
                      caCertsSource:
                        description: Or a Secret whose every key is an authority. Enterprise only.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                        - secretName
                        properties:
                          secretName:
                            description: The Secret's name. Enterprise only.
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          secretNamespace:
                            description: Deprecated. Only the cluster's own is accepted. Enterprise only.
                            type: string
                            maxLength: 63
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                      clientCertFilename:
                        description: The key that holds the certificate. Enterprise only.
                        type: string
                      clientKeyFilename:
                        description: The key that holds the private key. Enterprise only.
                        type: string
                  certPathInOperator:
                    description: Or from the operator's own file system. Enterprise only.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      caCertsPath:
                        description: The authorities. Enterprise only.
                        type: string
                      clientCertPath:
                        description: The certificate. Enterprise only.
                        type: string
                      clientKeyPath:
                        description: The private key. Enterprise only.
                        type: string
                x-kubernetes-validations:
                - rule: has(self.secretCertSource) != has(self.certPathInOperator)
                  message: needs exactly one of secretCertSource and certPathInOperator
              rosterNodeBlockList:
                description: Aerospike node ids to keep off the strong-consistency roster. Enterprise
                  only.
                type: array
                items:
                  type: string
                  pattern: ^[0-9A-Fa-f]{1,16}$
            x-kubernetes-validations:
            - rule: (has(self.image) && self.image != '')
              message: is required; name a server image such as aerospike:ce-8.1.1.1
              fieldPath: '.image'
            - rule: '!has(self.size) || self.size > 0'
              message: a cluster needs at least 1 pod; to stop them all, set spec.hibernated to true
              fieldPath: '.size'
            - rule: '!has(self.size) || self.size <= 8 || (!has(self.image) || self.image == '''' || self.image.matches(''(?i)enterprise|federal|(^|[^a-z])(ee|ent)([^a-z]|$)''))'
              message: is above the Community server's limit of 8 nodes; lower it
              fieldPath: '.size'
            - rule: '!has(self.aerospikeAccessControl) || (!has(self.image) || self.image == '''' || self.image.matches(''(?i)enterprise|federal|(^|[^a-z])(ee|ent)([^a-z]|$)''))'
              message: access control needs the Enterprise server, and spec.image is a Community image;
                remove this field or use an Enterprise image
              fieldPath: '.aerospikeAccessControl'
            - rule: '!has(self.operatorClientCert) || (!has(self.image) || self.image == '''' || self.image.matches(''(?i)enterprise|federal|(^|[^a-z])(ee|ent)([^a-z]|$)''))'
              message: TLS needs the Enterprise server, and spec.image is a Community image; remove this
                field or use an Enterprise image
              fieldPath: '.operatorClientCert'
            - rule: '!has(self.rosterNodeBlockList) || size(self.rosterNodeBlockList) == 0 || (!has(self.image)
                || self.image == '''' || self.image.matches(''(?i)enterprise|federal|(^|[^a-z])(ee|ent)([^a-z]|$)''))'
              message: a roster needs the Enterprise server, and spec.image is a Community image; remove
                this field or use an Enterprise image
              fieldPath: '.rosterNodeBlockList'
            - rule: '!has(self.operations) || !has(oldSelf.operations) || self.operations.all(new, oldSelf.operations.all(old,
                old.id != new.id || old.kind == new.kind))'
              message: an operation was edited, and each id runs once; give it a new id
              fieldPath: '.operations'
          status:
            description: What the operator last saw.
            type: object
            properties:
              phase:
                description: Completed once this generation is rolled out and settled.
                type: string
              phaseReason:
                description: What is awaited, and what you can do.
                type: string
              reason:
                description: The current wait, as a code.
                type: string
              conditions:
                description: Standard conditions.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: What it is about.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    reason:
                      description: The cause, as a code.
                      type: string
                    message:
                      description: The cause, in words.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                    observedGeneration:
                      description: The generation that it describes.
                      type: integer
              observedGeneration:
                description: The generation that status describes.
                type: integer
              size:
                description: Ready pods in acko.io; the applied size in asdb.aerospike.com.
                type: integer
              acceptedSize:
                description: The last size that was accepted.
                type: integer
              health:
                description: Ready pods out of those wanted, such as 2/3.
                type: string
              summary:
                description: The gist, for people.
                type: array
                items:
                  type: string
              version:
                description: The servers' version, or versions.
                type: string
              room:
                description: Each namespace's room, by name.
                type: object
                additionalProperties:
                  type: object
                  properties:
                    usedPercent:
                      description: Of the limit, on the fullest pod.
                      type: integer
                    limit:
                      description: The one that the namespace will meet first.
                      type: string
                    pod:
                      description: The fullest.
                      type: string
                    state:
                      description: OK, Low, Full or Evicting.
                      type: string
                    records:
                      description: Roughly how many it has.
                      type: integer
              fullest:
                description: The highest usedPercent in `room`, such as 42%.
                type: string
              nextMaintenanceWindow:
                description: When the next one opens.
                type: string
              onDeletion:
                description: What deleting the cluster would destroy.
                type: string
              selector:
                description: The pods' label selector, for autoscalers.
                type: string
              aerospikeClusterSize:
                description: The size that the servers report.
                type: integer
              pods:
                description: Each pod, by name.
                type: object
                additionalProperties:
                  type: object
                  properties:
                    image:
                      description: The server's image.
                      type: string
                    nodeName:
                      description: The Kubernetes node that it is on.
                      type: string
                    podIP:
                      description: The pod's address.
                      type: string
                    podPort:
                      description: The server's port in the pod.
                      type: integer
                    servicePort:
                      description: The port that clients connect to.
                      type: integer
                    isRunningAndReady:
                      description: Whether the pod is ready.
                      type: boolean
                    readinessGateSatisfied:
                      description: Whether its readiness gate is True.
                      type: boolean
                    unstableSince:
                      description: When it stopped being ready.
                      type: string
                    migratingPartitions:
                      description: Partitions that it has yet to migrate.
                      type: integer
                    podSpecHash:
                      description: Fingerprint of the pod spec that it runs.
                      type: string
                    initializedVolumes:
                      description: Volumes that are prepared.
                      type: array
                      items:
                        type: string
                    dirtyVolumes:
                      description: Volumes that await a wipe.
                      type: array
                      items:
                        type: string
                    dynamicConfigChanges:
                      description: The last live changes.
                      type: array
                      items:
                        type: object
                        properties:
                          path:
                            description: The setting.
                            type: string
                          oldValue:
                            description: Its value before.
                            x-kubernetes-preserve-unknown-fields: true
                          newValue:
                            description: The value asked for.
                            x-kubernetes-preserve-unknown-fields: true
                          result:
                            description: How it went.
                            type: string
                    inherited:
                      description: Whether another operator made it.
                      type: boolean
                    lastRestartReason:
                      description: Why the operator last restarted it.
                      type: string
                    lastRestartTime:
                      description: When the operator last restarted it.
                      type: string
                    initImage:
                      description: The init container's image.
                      type: string
                    hostInternalIP:
                      description: Its Kubernetes node's address.
                      type: string
                    hostExternalIP:
                      description: That node's external address.
                      type: string
                    podAdminPort:
                      description: The admin port in the pod.
                      type: integer
                    serviceAdminPort:
                      description: The admin port from outside.
                      type: integer
                    aerospike:
                      description: What the server reports.
                      type: object
                      properties:
                        clusterName:
                          description: As the server reports it.
                          type: string
                        nodeID:
                          description: As the server reports it.
                          type: string
                        rackID:
                          description: The pod's rack.
                          type: integer
                        tlsName:
                          description: The service's TLS name.
                          type: string
                        accessEndpoints:
                          description: Advertised to clients.
                          type: array
                          items:
                            type: string
                        alternateAccessEndpoints:
                          description: Advertised as alternates.
                          type: array
                          items:
                            type: string
                        tlsAccessEndpoints:
                          description: Advertised to TLS clients.
                          type: array
                          items:
                            type: string
                        tlsAlternateAccessEndpoints:
                          description: Advertised as TLS alternates.
                          type: array
                          items:
                            type: string
                    aerospikeConfigHash:
                      description: Fingerprint of the config that it runs.
                      type: string
                    networkPolicyHash:
                      description: Fingerprint of its address settings.
                      type: string
                    dynamicConfigUpdateStatus:
                      description: Set if a live change failed.
                      type: string
                    rackIDOverridden:
                      description: Whether an annotation sets its rack.
                      type: boolean
              migrationStatus:
                description: Data on the move.
                type: object
                properties:
                  inProgress:
                    description: Whether partitions are moving.
                    type: boolean
                  remainingPartitions:
                    description: Summed over the nodes.
                    type: integer
                  peakPartitions:
                    description: The most that remained in this migration.
                    type: integer
                  lastChecked:
                    description: When these figures were read.
                    type: string
              rollout:
                description: Progress of the current change.
                type: object
                properties:
                  pods:
                    description: The pods being worked on.
                    type: array
                    items:
                      type: string
                  podsRemaining:
                    description: How many are still to do.
                    type: integer
                  startedAt:
                    description: When the change began.
                    type: string
                  estimatedEnd:
                    description: When it will end, at its pace so far.
                    type: string
                  lastStepAt:
                    description: When podsRemaining last fell.
                    type: string
                  secondsPerPod:
                    description: Its pace so far.
                    type: integer
              pendingRestartPods:
                description: Pods that await a restart.
                type: array
                items:
                  type: string
              operationStatus:
                description: Progress of spec.operations.
                type: object
                properties:
                  id:
                    description: The operation's id.
                    type: string
                  kind:
                    description: The operation's kind.
                    type: string
                  phase:
                    description: InProgress or Completed.
                    type: string
                  completedPods:
                    description: Pods that are done.
                    type: array
                    items:
                      type: string
                  failedPods:
                    description: Pods that failed.
                    type: array
                    items:
                      type: string
              progress:
                description: The operator's own notes. Their form may change.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failedReconcileCount:
                description: Passes that failed in a row.
                type: integer
              lastReconcileError:
                description: The last failure.
                type: string
              lastReconcileTime:
                description: When a pass last changed something.
                type: string
              operatorVersion:
                description: The operator that wrote this.
                type: string
              aerospikeConfig:
                description: The config that was last rolled out.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              isReadinessProbeEnabled:
                description: Whether the pods have a readiness probe.
                type: boolean
              image:
                description: spec.image as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              enableDynamicConfigUpdate:
                description: spec.enableDynamicConfigUpdate as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              refillOnColdStart:
                description: spec.refillOnColdStart as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: spec.storage as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              podSpec:
                description: spec.podSpec as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              rackConfig:
                description: spec.rackConfig as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              enableRackIDOverride:
                description: spec.enableRackIDOverride as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              maxUnavailable:
                description: spec.maxUnavailable as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              disablePDB:
                description: spec.disablePDB as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              paused:
                description: spec.paused as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              hibernated:
                description: spec.hibernated as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              deletionProtection:
                description: spec.deletionProtection as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              maintenanceWindows:
                description: spec.maintenanceWindows as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              allowedClients:
                description: spec.allowedClients as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              operations:
                description: spec.operations as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              k8sNodeBlockList:
                description: spec.k8sNodeBlockList as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              unschedulableTimeout:
                description: spec.unschedulableTimeout as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              ignoreSidecarFailure:
                description: spec.ignoreSidecarFailure as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              validationPolicy:
                description: spec.validationPolicy as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              aerospikeNetworkPolicy:
                description: spec.aerospikeNetworkPolicy as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              seedsFinderServices:
                description: spec.seedsFinderServices as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              headlessService:
                description: spec.headlessService as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              podService:
                description: spec.podService as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              aerospikeAccessControl:
                description: spec.aerospikeAccessControl as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              operatorClientCertSpec:
                description: spec.operatorClientCert as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
              rosterNodeBlockList:
                description: spec.rosterNodeBlockList as last rolled out.
                x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,48}[a-z0-9])?$')
          message: metadata.name must be at most 50 lower-case letters, digits and '-', starting with
            a letter
