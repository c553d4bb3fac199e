# Copies deploy/seccomp.json from the image to each node, where the kubelet looks for profiles.
# Leave it out if your nodes get the file in another way.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: mcp-box-seccomp
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: mcp-box-seccomp
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: install
          image: mcp-box
          # By a rename, so that no starting pod reads half a profile.
          args:
            - sh
            - -ec
            - |
              cp /app/server/deploy/seccomp.json /profiles/seccomp.json.new
              mv /profiles/seccomp.json.new /profiles/seccomp.json
              exec sleep infinity
          resources:
            requests: { cpu: 1m, memory: 8Mi }
            limits: { memory: 32Mi }
          securityContext:
            # The kubelet makes the directory, for root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: profiles, mountPath: /profiles }
      volumes:
        - name: profiles
          hostPath:
            path: /var/lib/kubelet/seccomp/mcp-box
            type: DirectoryOrCreate
