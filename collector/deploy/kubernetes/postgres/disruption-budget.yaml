apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hushbeat-collector
  labels: { app.kubernetes.io/name: hushbeat-collector }
spec:
  maxUnavailable: 1
  # No collector is ready while the database is away, and that must not keep a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: hushbeat-collector }
