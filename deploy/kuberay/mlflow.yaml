# MLflow with its PostgreSQL beside it in one pod, so that the database listens on the pod's loopback only.
apiVersion: v1
kind: Service
metadata: {name: mlflow}
spec:
  selector: {app: mlflow}
  ports: [{name: http, port: 5000}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: mlflow}
spec:
  serviceName: mlflow
  replicas: 1
  selector: {matchLabels: {app: mlflow}}
  template:
    metadata: {labels: {app: mlflow}}
    spec:
      # Kubernetes would otherwise set MLFLOW_PORT to the service's URL, which MLflow reads as a number.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: postgres
          image: postgres:15.14-bookworm
          args: [-c, listen_addresses=127.0.0.1]
          securityContext: {runAsUser: 999}
          env:
            - {name: PGDATA, value: /data/postgres}
            - {name: POSTGRES_USER, value: mlflow}
            - {name: POSTGRES_INITDB_ARGS, value: --auth-host=scram-sha-256}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: pie-secrets, key: POSTGRES_PASSWORD}}
          resources: {requests: {cpu: 500m, memory: 1Gi}}
          volumeMounts: [{name: data, mountPath: /data}]
        - name: mlflow
          image: pie_dist:0.1.0
          workingDir: /data
          command: [mlflow, server, --app-name=basic-auth, --host=0.0.0.0, --port=5000, --workers=2]
          securityContext: {runAsUser: 1000}
          env:
            - {name: MLFLOW_BACKEND_STORE_URI, value: "postgresql+psycopg2://mlflow@127.0.0.1/mlflow"}
            - {name: MLFLOW_ARTIFACTS_DESTINATION, value: /data/artifacts}
            - {name: MLFLOW_SERVER_ALLOWED_HOSTS, value: "mlflow:5000,localhost:5000,127.0.0.1:5000"}
            - name: MLFLOW_AUTH_ADMIN_PASSWORD
              valueFrom: {secretKeyRef: {name: pie-secrets, key: MLFLOW_PASSWORD}}
            - name: MLFLOW_FLASK_SERVER_SECRET_KEY
              valueFrom: {secretKeyRef: {name: pie-secrets, key: MLFLOW_SESSION_KEY}}
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: pie-secrets, key: POSTGRES_PASSWORD}}
          readinessProbe: {httpGet: {path: /health, port: 5000}}
          resources: {requests: {cpu: "1", memory: 2Gi}}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
