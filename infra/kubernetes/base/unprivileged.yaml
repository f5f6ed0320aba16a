# Applied to every pod. Each has one container.
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
# Kubernetes would set variables such as DASK_SCHEDULER_PORT, which Dask and Prefect read as settings.
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
