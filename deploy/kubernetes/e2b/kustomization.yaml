# Tools run on E2B, so the pods meet the restricted Pod Security Standard. Needs Kubernetes 1.30.
# Add E2B_API_KEY to the Secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcp-box
resources:
  - ../base
images:
  # No image is published. Build the Dockerfile, push it, and name it here.
  - { name: mcp-box, newName: registry.example.com/mcp-box, newTag: 0.2.0 }
configMapGenerator:
  - name: mcp-box
    behavior: merge
    literals:
      - SANDBOX_MODE=e2b
