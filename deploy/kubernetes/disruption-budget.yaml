apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: earmark
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: earmark
