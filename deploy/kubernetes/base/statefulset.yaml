# A StatefulSet, because each replica keeps its uploads' /data, its packages and its SSH files.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mcp-box
spec:
  replicas: 3
  serviceName: mcp-box-replicas
  # Replicas start together, since migrations run under a lock. Updates still go one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: mcp-box
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # These variables would begin with MCP_BOX_, as the settings do.
      enableServiceLinks: false
      # The preStop sleep, MCP_BOX_SHUTDOWN_TIMEOUT, 10 s of clean-up, and a margin.
      terminationGracePeriodSeconds: 80
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each start makes all files group-writable, and ssh refuses such keys.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: mcp-box
          image: mcp-box
          # Stdout has a sign-in link for the admin, which must stay out of the pod's log.
          args: [sh, -c, 'exec mcp-box serve --host 0.0.0.0 >/dev/null']
          ports:
            - { name: mcp, containerPort: 47070 }
            - { name: admin, containerPort: 47071 }
          envFrom:
            - configMapRef: { name: mcp-box }
            - secretRef: { name: mcp-box }
          # Named one by one, so that no pod starts without them and makes keys of its own.
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: mcp-box, key: DATABASE_URL }
            - name: MCP_BOX_ADMIN_KEY
              valueFrom:
                secretKeyRef: { name: mcp-box, key: MCP_BOX_ADMIN_KEY }
            - name: MCP_BOX_ENCRYPTION_KEY
              valueFrom:
                secretKeyRef: { name: mcp-box, key: MCP_BOX_ENCRYPTION_KEY }
          # The ports open after the wait for PostgreSQL and the migrations.
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The server refuses new calls from SIGTERM on, so proxies must drop the pod first.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 2Gi }
            # Workers get half of this, unless MCP_BOX_POOL_MEMORY says otherwise.
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: home, mountPath: /app/mcp-box }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
