apiVersion: v1
kind: Service
metadata:
  name: dask-scheduler
  labels: {app.kubernetes.io/part-of: dask}
spec:
  selector: {app.kubernetes.io/name: dask-scheduler}
  ports: [{port: 8786}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dask-scheduler
  labels: {app.kubernetes.io/part-of: dask}
spec:
  strategy: {type: Recreate}  # two schedulers would split the workers between them
  selector:
    matchLabels: {app.kubernetes.io/name: dask-scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dask-scheduler, app.kubernetes.io/part-of: dask}
    spec:
      containers:
        - name: dask-scheduler
          image: paretofuse
          command:
            - dask
            - scheduler
            - --protocol=tls
            - --host=0.0.0.0
            - --port=8786
            - --no-dashboard
            - --dashboard-address=127.0.0.1:8787
          envFrom:
            - configMapRef: {name: dask-tls}
          volumeMounts:
            - {name: tls, mountPath: /run/tls}
          readinessProbe:
            exec:
              command: [python, /opt/deploy/probe.py, "http://127.0.0.1:8787/health"]
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 1Gi}
      volumes:
        - name: tls
          secret:
            secretName: paretofuse-tls
            items: [{key: dask.pem, path: dask.pem}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dask-worker
  labels: {app.kubernetes.io/part-of: dask}
spec:
  replicas: 4
  selector:
    matchLabels: {app.kubernetes.io/name: dask-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dask-worker, app.kubernetes.io/part-of: dask}
    spec:
      containers:
        - name: dask-worker
          image: paretofuse
          command:
            - dask
            - worker
            - tls://dask-scheduler:8786
            - --nthreads=1
            - --memory-limit=0  # Dask cannot spill what a stage holds, and would pause for good
            - --no-dashboard
            - --dashboard-address=127.0.0.1:8790
          envFrom:
            - configMapRef: {name: s3}
            - configMapRef: {name: dask-tls}
          env:
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: S3_RUN_SECRET}
          volumeMounts:
            - {name: tls, mountPath: /run/tls}
          readinessProbe:
            exec:
              command: [python, /opt/deploy/probe.py, "http://127.0.0.1:8790/health"]
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
      volumes:
        - name: tls
          secret:
            secretName: paretofuse-tls
            items: [{key: dask.pem, path: dask.pem}]
