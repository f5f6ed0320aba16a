# Takes runs from the work pool, and is the driver of each.
apiVersion: apps/v1
kind: Deployment
metadata: {name: prefect-worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: prefect-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prefect-worker}
    spec:
      containers:
        - name: prefect-worker
          image: paretofuse
          command: [prefect, worker, start, --pool, paretofuse, --type, process, --with-healthcheck]
          envFrom:
            - configMapRef: {name: s3}
            - configMapRef: {name: dask-tls}
          env:
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: S3_RUN_SECRET}
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: PREFECT_PASSWORD}
            - {name: PREFECT_API_AUTH_STRING, value: "admin:$(PASSWORD)"}
            - {name: PREFECT_API_URL, value: "http://prefect-server:4200/api"}
            - {name: PREFECT_WORKER_WEBSERVER_HOST, value: 127.0.0.1}
            - {name: PREFECT_WORKER_WEBSERVER_PORT, value: "8081"}
            - {name: PARETOFUSE_STORE, value: "s3://paretofuse/store"}
            - {name: PARETOFUSE_SCHEDULER, value: "tls://dask-scheduler:8786"}
          volumeMounts:
            - {name: tls, mountPath: /run/tls}
          livenessProbe:
            exec:
              command: [python, /opt/deploy/probe.py, "http://127.0.0.1:8081/health"]
            initialDelaySeconds: 60
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 3Gi}
      volumes:
        - name: tls
          secret:
            secretName: paretofuse-tls
            items: [{key: dask.pem, path: dask.pem}]
