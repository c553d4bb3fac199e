apiVersion: v1
kind: Service
metadata:
  name: mcp-box
spec:
  selector:
    app.kubernetes.io/name: mcp-box
  # Sessions, calls that wait for input, and links to files exist on one replica only.
  # An ingress controller that goes straight to the pods needs its own setting for this.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: { timeoutSeconds: 10800 }
  ports:
    - { name: mcp, port: 47070, targetPort: mcp, appProtocol: http }
    - { name: admin, port: 47071, targetPort: admin, appProtocol: http }
---
# Gives each replica a DNS name. Metrics are per replica, so scrape these.
apiVersion: v1
kind: Service
metadata:
  name: mcp-box-replicas
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: mcp-box
  ports:
    - { name: admin, port: 47071, targetPort: admin, appProtocol: http }
