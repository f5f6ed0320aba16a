# Hands start.sh to the Kubernetes manifests, which may not read a file outside their own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: seaweedfs
    files: [start.sh]
