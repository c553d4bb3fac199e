# podman ignores Docker's systempaths=unconfined, and has its own word for it. It also refuses a
# seccomp profile that comes from Compose, so with-podman.sh names that in containers.conf.
services:
  mcp-box:
    security_opt: !override [no-new-privileges:true, apparmor=unconfined, unmask=ALL]
