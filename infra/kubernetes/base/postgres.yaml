apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app.kubernetes.io/name: postgres}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/name: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: postgres}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
        - name: postgres
          image: postgres:17
          env:
            - {name: POSTGRES_USER, value: prefect}
            - {name: POSTGRES_DB, value: prefect}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: POSTGRES_PASSWORD}
            # PostgreSQL has to own its folder, and a volume's top belongs to root.
            - {name: PGDATA, value: /var/lib/postgresql/data/cluster}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
          readinessProbe:
            exec:
              command: [pg_isready, -h, 127.0.0.1, -U, prefect]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
