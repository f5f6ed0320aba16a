# What KubeCluster needs in order to make, watch and delete a cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {name: prefect-worker}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dask-clusters}
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskclusters, daskautoscalers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [kubernetes.dask.org]
    resources: [daskworkergroups]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods, pods/log, services]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dask-clusters}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dask-clusters}
subjects:
  - {kind: ServiceAccount, name: prefect-worker}
---
# The operator asks the scheduler how many workers it wants.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dask-operator}
spec:
  podSelector:
    matchLabels: {dask.org/component: scheduler}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
      ports: [{port: 8786}, {port: 8787}]
