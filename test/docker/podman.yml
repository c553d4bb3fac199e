# podman 4 ignores Docker's systempaths=unconfined. This is its own word for the same.
services:
  mcp-box:
    security_opt: [unmask=ALL]
