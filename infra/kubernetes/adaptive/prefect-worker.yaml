apiVersion: apps/v1
kind: Deployment
metadata: {name: prefect-worker}
spec:
  template:
    spec:
      serviceAccountName: prefect-worker
      automountServiceAccountToken: true
      containers:
        - name: prefect-worker
          args: [--limit, "1"]  # two runs would share the cluster's name, and end each other's
          env:
            - {name: PARETOFUSE_SCHEDULER, $patch: delete}
            - {name: PARETOFUSE_CLUSTER, value: /etc/paretofuse/cluster.toml}
          volumeMounts:
            - {name: cluster, mountPath: /etc/paretofuse}
      volumes:
        - name: cluster
          configMap: {name: cluster}
