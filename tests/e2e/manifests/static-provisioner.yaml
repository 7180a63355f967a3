# The local static provisioner, and two disks on each node for it to find. $RUN is the test's own
# namespace. The file system is in memory, so that a reboot blanks it as it does an instance store.
# The raw device is a Block claim of the cluster's class, under another name.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: disks}
spec:
  replicas: $NODES
  serviceName: disks
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: disks}}
  volumeClaimTemplates:
    - metadata: {name: raw}
      spec:
        storageClassName: $CLASS
        accessModes: [ReadWriteOnce]
        volumeMode: Block
        resources: {requests: {storage: 1Gi}}
  template:
    metadata: {labels: {app: disks}}
    spec:
      serviceAccountName: provisioner
      terminationGracePeriodSeconds: 1
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: disks}}}
      initContainers:
        - name: attach
          image: $IMAGE
          securityContext: {privileged: true}
          command:
            - bash
            - -ec
            - |
              mkdir -p /disks/files/one /disks/raw
              mountpoint -q /disks/files/one || mount -t tmpfs -o size=1200M disk /disks/files/one
              rm -f /disks/raw/one
              test -e /disks/detached || mknod /disks/raw/one b `stat -L -c '0x%t 0x%T' /raw`
          volumeDevices: [{name: raw, devicePath: /raw}]
          volumeMounts: [{name: disks, mountPath: /disks, mountPropagation: Bidirectional}]
      containers:
        - name: provisioner
          image: $IMAGE
          securityContext: {privileged: true}
          env: [{name: MY_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          lifecycle:
            preStop: {exec: {command: [bash, -c, "umount -l /disks/files/one; rm /disks/raw/one"]}}
          volumeMounts:
            - {name: disks, mountPath: /disks, mountPropagation: Bidirectional}
            - {name: config, mountPath: /etc/provisioner/config}
      volumes:
        - {name: disks, hostPath: {path: /mnt/$RUN, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: provisioner}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: provisioner}
data:
  storageClassMap: |
    $RUN-files: {hostDir: /mnt/$RUN/files, mountDir: /disks/files, volumeMode: Filesystem}
    $RUN-raw: {hostDir: /mnt/$RUN/raw, mountDir: /disks/raw, volumeMode: Block}
  labelsForPV: "e2e-run: $RUN"
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: provisioner}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $RUN, labels: {e2e-run: $RUN}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: provisioner, namespace: $RUN}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: $RUN-files, labels: {e2e-run: $RUN}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: $RUN-raw, labels: {e2e-run: $RUN}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
