# Install or upgrade with `kubectl apply -k deploy`, after `kubectl apply -f deploy/manifests/keep.yaml`.
# That file is not listed here, since it must outlive an uninstall.
#
# Uninstall with `kubectl delete -f deploy/manifests/operator.yaml`. `kubectl delete -k deploy` does
# the same, and reports that it is refused the CRDs and the namespace, which may hold databases.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - chart/files/crds/aerospikebackups.acko.io.yaml
  - chart/files/crds/aerospikebackups.asdb.aerospike.com.yaml
  - chart/files/crds/aerospikebackupservices.asdb.aerospike.com.yaml
  - chart/files/crds/aerospikeclusters.acko.io.yaml
  - chart/files/crds/aerospikeclusters.asdb.aerospike.com.yaml
  - chart/files/crds/aerospikeclustertemplates.acko.io.yaml
  - chart/files/crds/aerospikerestores.acko.io.yaml
  - chart/files/crds/aerospikerestores.asdb.aerospike.com.yaml
  - manifests/namespace.yaml
  - manifests/operator.yaml
images:
  - name: aerospike-operator
    newName: aerospike-operator  # where you pushed the image
