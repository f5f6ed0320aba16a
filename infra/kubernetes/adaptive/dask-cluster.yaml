# The cluster that a run creates; it is not applied by hand. The operator speaks no TLS, so the
# label part-of=dask, which the network policy selects, is all that guards it.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: paretofuse
  labels: {app.kubernetes.io/part-of: dask}  # the operator copies it to each pod
spec:
  idleTimeout: 3600  # seconds; clears up after a driver that was killed
  scheduler:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: scheduler
          image: &image registry.example/paretofuse:1  # the same as in ../base/kustomization.yaml
          command: [dask, scheduler, --port=8786, --no-dashboard, "--dashboard-address=:8787"]
          env:
            # The operator scales through this API.
            - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
              value: "['distributed.http.health', 'distributed.http.scheduler.api']"
          ports:
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {path: /health, port: http-dashboard}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext: &unprivileged
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: paretofuse, dask.org/component: scheduler}
      ports:
        - {name: tcp-comm, port: 8786, protocol: TCP}
        - {name: http-dashboard, port: 8787, protocol: TCP}
  worker:
    replicas: 0
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: worker
          image: *image
          # The operator sets both variables.
          command:
            - dask
            - worker
            - $(DASK_SCHEDULER_ADDRESS)
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=1
            - --memory-limit=0
            - --no-dashboard
            - --dashboard-address=127.0.0.1:8790
          envFrom:
            - configMapRef: {name: s3}
          env:
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: S3_RUN_SECRET}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext: *unprivileged
