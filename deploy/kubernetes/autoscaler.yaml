apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: earmark
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: earmark
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    # Each pod that leaves moves its streams to another.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - type: Pods
          value: 1
          periodSeconds: 120
