apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mcp-box
spec:
  template:
    spec:
      # Kubernetes unmasks /proc only for a pod in a user namespace.
      hostUsers: false
      containers:
        - name: mcp-box
          securityContext:
            # The kernel lets a sandbox mount its own /proc only where no part of ours is covered.
            procMount: Unmasked
            seccompProfile:
              type: Localhost
              localhostProfile: mcp-box/seccomp.json
            # The runtime's default profile forbids all mounts.
            appArmorProfile:
              type: Unconfined
---
apiVersion: v1
kind: Namespace
metadata:
  name: mcp-box
  labels:
    # The baseline level allows neither an unconfined AppArmor profile nor the installer's hostPath.
    pod-security.kubernetes.io/enforce: privileged
