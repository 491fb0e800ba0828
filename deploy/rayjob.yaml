# A job on a Ray cluster that KubeRay makes for it, grows as the work asks, and deletes.
# YOUR_IMAGE holds runner[cluster] and the job's folder. YOUR_CLAIM outlives the head.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: backtest
spec:
  entrypoint: >-
    runner submit /jobs/backtest.toml --cluster auto --workers 32
    --checkpoint /data/saved --set outputs.results=/data/backtest.csv
    --set cluster.worker_wait=600
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token }
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          containers:
            - name: head
              image: YOUR_IMAGE
              resources: { limits: { cpu: "2", memory: 8Gi } }
              volumeMounts: [{ name: data, mountPath: /data }]
          volumes: [{ name: data, persistentVolumeClaim: { claimName: YOUR_CLAIM } }]
    workerGroupSpecs:
      - groupName: workers
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                resources: { limits: { cpu: "8", memory: 16Gi } }
