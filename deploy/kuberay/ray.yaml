# An autoscaling Ray cluster, for KubeRay 1.6 or later. It needs the Secret `pie-secrets`: see docs/clusters.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pie-results}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: pie}
spec:
  rayVersion: "2.61.0"
  # KubeRay draws the token, and keeps it in a Secret with the cluster's name.
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions: {upscalingMode: Default, idleTimeoutSeconds: 120}
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
        containers:
          - name: head
            image: pie_dist:0.1.0
            env:
              - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
              - {name: MLFLOW_TRACKING_USERNAME, value: admin}
              - name: MLFLOW_TRACKING_PASSWORD
                valueFrom: {secretKeyRef: {name: pie-secrets, key: MLFLOW_PASSWORD}}
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "4", memory: 8Gi}
            volumeMounts: [{name: results, mountPath: /home/pie/pie-results}]
        volumes: [{name: results, persistentVolumeClaim: {claimName: pie-results}}]
  workerGroupSpecs:
    - groupName: workers
      replicas: 0
      minReplicas: 0
      maxReplicas: 50
      rayStartParams: {}
      template:
        spec:
          securityContext: {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: worker
              image: pie_dist:0.1.0
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
