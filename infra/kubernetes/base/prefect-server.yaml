apiVersion: v1
kind: Service
metadata: {name: prefect-server}
spec:
  selector: {app.kubernetes.io/name: prefect-server}
  ports: [{port: 4200}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prefect-server}
spec:
  serviceName: prefect-server
  selector:
    matchLabels: {app.kubernetes.io/name: prefect-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prefect-server}
    spec:
      securityContext: {fsGroup: 10001}
      containers:
        - name: prefect-server
          image: paretofuse
          command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: PREFECT_PASSWORD}
            - {name: PREFECT_SERVER_API_AUTH_STRING, value: "admin:$(PASSWORD)"}
            - {name: PREFECT_SERVER_DATABASE_DRIVER, value: postgresql+asyncpg}
            - {name: PREFECT_SERVER_DATABASE_HOST, value: postgres}
            - {name: PREFECT_SERVER_DATABASE_PORT, value: "5432"}
            - {name: PREFECT_SERVER_DATABASE_NAME, value: prefect}
            - {name: PREFECT_SERVER_DATABASE_USER, value: prefect}
            - name: PREFECT_SERVER_DATABASE_PASSWORD
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: POSTGRES_PASSWORD}
            # In memory, a restart would forget a run's lease on its deployment's one slot.
            - name: PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE
              value: prefect.server.concurrency.lease_storage.filesystem
            - {name: PREFECT_SERVER_UI_API_URL, value: /api}
            - {name: PREFECT_SERVER_UI_STATIC_DIRECTORY, value: /home/paretofuse/ui}
          volumeMounts:
            - {name: home, mountPath: /home/paretofuse}
          readinessProbe:
            httpGet: {path: /api/health, port: 4200}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 512Mi}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
