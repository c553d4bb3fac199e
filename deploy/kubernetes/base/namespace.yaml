apiVersion: v1
kind: Namespace
metadata:
  name: mcp-box
  labels:
    pod-security.kubernetes.io/enforce: restricted
