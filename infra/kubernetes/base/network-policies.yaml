# Nothing reaches a pod unless a policy below allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-by-default}
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
# Whoever can talk to Dask can run code on it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dask}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: dask}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: dask}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: prefect-worker}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: prefect-server}
      ports: [{port: 5432}]
---
# These two ports ask for credentials, so anyone may try them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: prefect-server}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: prefect-server}
  ingress:
    - ports: [{port: 4200}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: seaweedfs}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: seaweedfs}
  ingress:
    - ports: [{port: 8333}]
