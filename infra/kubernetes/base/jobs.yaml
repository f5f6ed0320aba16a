# Both are safe to repeat. They vanish when done, so that the next `apply` runs them again.
apiVersion: batch/v1
kind: Job
metadata: {name: create-bucket}
spec:
  ttlSecondsAfterFinished: 120
  backoffLimit: 10
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: create-bucket
          image: paretofuse
          command: [python, /opt/deploy/create_bucket.py, paretofuse]
          envFrom:
            - configMapRef: {name: s3}
          env:
            - {name: AWS_ACCESS_KEY_ID, value: admin}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: S3_ADMIN_SECRET}
---
apiVersion: batch/v1
kind: Job
metadata: {name: register}
spec:
  ttlSecondsAfterFinished: 120
  backoffLimit: 10
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: register
          image: paretofuse
          command: [sh, /opt/deploy/register.sh]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: paretofuse-passwords, key: PREFECT_PASSWORD}
            - {name: PREFECT_API_AUTH_STRING, value: "admin:$(PASSWORD)"}
            - {name: PREFECT_API_URL, value: "http://prefect-server:4200/api"}
