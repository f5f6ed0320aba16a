apiVersion: v1
kind: Service
metadata: {name: seaweedfs}
spec:
  selector: {app.kubernetes.io/name: seaweedfs}
  ports: [{port: 8333}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: seaweedfs}
spec:
  serviceName: seaweedfs
  selector:
    matchLabels: {app.kubernetes.io/name: seaweedfs}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seaweedfs}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      terminationGracePeriodSeconds: 60
      containers:
        - name: seaweedfs
          image: chrislusf/seaweedfs:4.18
          command: [sh, /opt/seaweedfs/start.sh, -dir=/data, -s3.ip.bind=0.0.0.0, -s3.port=8333]
          env:
            - name: S3_ADMIN_SECRET
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: S3_ADMIN_SECRET}
            - name: S3_RUN_SECRET
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: S3_RUN_SECRET}
            - {name: GRPC_PEM, value: /run/tls/seaweedfs.pem}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: script, mountPath: /opt/seaweedfs}
            - {name: tls, mountPath: /run/tls}
          readinessProbe:
            httpGet: {path: /healthz, port: 8333}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
      volumes:
        - name: script
          configMap: {name: seaweedfs}
        - name: tls
          secret:
            secretName: paretofuse-tls
            items: [{key: seaweedfs.pem, path: seaweedfs.pem}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
