# What both sandboxes share. Apply ../bwrap or ../e2b. See docs/reference/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - statefulset.yaml
  - services.yaml
  - disruption-budget.yaml
configMapGenerator:
  - name: mcp-box
    literals:
      # Without this, a Secret that lacks the database would give each replica a store of its own.
      - STORE_IN_FILE=false
      - MCP_BOX_ALLOWED_HOSTS=mcp-box,mcp-box.mcp-box,mcp-box.mcp-box.svc,mcp-box.mcp-box.svc.cluster.local
      # As long as a call may take by default.
      - MCP_BOX_SHUTDOWN_TIMEOUT=60
