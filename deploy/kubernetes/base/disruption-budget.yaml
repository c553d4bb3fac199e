apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcp-box
spec:
  maxUnavailable: 1
  # A replica that cannot start must not hold up the draining of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: mcp-box
