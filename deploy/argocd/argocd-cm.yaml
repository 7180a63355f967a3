# Teaches Argo CD the health of an AerospikeCluster. Merge it into Argo CD's own ConfigMap:
#
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file deploy/argocd/argocd-cm.yaml
data:
  resource.customizations.health.acko.io_AerospikeCluster: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation or status.phase == nil then
      return { status = "Progressing", message = "Waiting for the operator to see this spec." }
    end

    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" then
        holds[condition.type] = condition.message or ""
      end
    end

    local reason = status.phaseReason or ""
    if status.phase == "Error" then
      return { status = "Degraded", message = reason }
    elseif holds.ReconciliationPaused or status.phase == "Hibernated" then
      return { status = "Suspended", message = reason }
    elseif holds.Degraded or holds.Held or holds.WritesRefused then
      -- None ends by itself: the message says what to do.
      return { status = "Degraded", message = holds.Degraded or holds.Held or holds.WritesRefused }
    elseif status.phase == "Completed" then
      return { status = "Healthy", message = reason }
    end
    return { status = "Progressing", message = reason }
  resource.customizations.health.asdb.aerospike.com_AerospikeCluster: *health
