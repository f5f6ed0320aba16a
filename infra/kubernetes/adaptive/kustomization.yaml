# The service with no standing Dask cluster: each run asks the dask-kubernetes operator for one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: paretofuse

resources:
  - ../base
  - access.yaml

configMapGenerator:
  - name: cluster
    files: [cluster.toml, dask-cluster.yaml]

patches:
  - path: prefect-worker.yaml
  - target: {labelSelector: app.kubernetes.io/part-of=dask}
    patch: |
      $patch: delete
      apiVersion: v1
      kind: Any
      metadata: {name: any}
