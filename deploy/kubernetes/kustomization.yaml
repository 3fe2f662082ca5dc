apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - autoscaler.yaml
  - ingress.yaml
labels:
  - pairs:
      app.kubernetes.io/name: earmark
    includeSelectors: true
images:
  # Your own build, with the model baked in.
  - name: earmark
    newName: registry.example.com/earmark
    newTag: 0.1.0
configMapGenerator:
  # Any EARMARK_* setting. A change here rolls the pods.
  - name: earmark
    literals:
      - EARMARK_DRAIN_SECONDS=35
