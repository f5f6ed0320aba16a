# The service with a fixed number of Dask workers. You supply the Secrets paretofuse-passwords and
# paretofuse-tls, and the image: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: paretofuse

resources:
  - namespace.yaml
  - network-policies.yaml
  - postgres.yaml
  - seaweedfs.yaml
  - ../../seaweedfs
  - prefect-server.yaml
  - prefect-worker.yaml
  - dask.yaml
  - jobs.yaml

images:
  - {name: paretofuse, newName: registry.example/paretofuse, newTag: "1"}

configMapGenerator:
  - name: s3
    literals:
      - AWS_ENDPOINT_URL=http://seaweedfs:8333
      - AWS_DEFAULT_REGION=us-east-1
      - AWS_ACCESS_KEY_ID=run
    options: {disableNameSuffixHash: true}  # adaptive/dask-cluster.yaml names it too
  - name: dask-tls
    literals:
      - DASK_DISTRIBUTED__COMM__TLS__CA_FILE=/run/tls/dask.pem
      - DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT=/run/tls/dask.pem
      - DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT=/run/tls/dask.pem
      - DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=/run/tls/dask.pem

patches:
  - path: unprivileged.yaml
    target: {kind: Deployment|StatefulSet|Job}
