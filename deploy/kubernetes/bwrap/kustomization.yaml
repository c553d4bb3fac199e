# Tools run under bubblewrap, inside the pods. Needs Kubernetes 1.33 with user namespaces.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcp-box
resources:
  - ../base
  - seccomp-installer.yaml
images:
  # No image is published. Build the Dockerfile, push it, and name it here.
  - { name: mcp-box, newName: registry.example.com/mcp-box, newTag: 0.2.0 }
configMapGenerator:
  - name: mcp-box
    behavior: merge
    literals:
      - SANDBOX_MODE=bwrap
patches:
  - path: sandbox.yaml
