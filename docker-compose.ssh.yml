# Gives the server your ~/.ssh: `scripts/docker/start.sh --ssh`. See docs/reference/deployment.md.
#
# The server runs with your name, uid and home path. So ssh's ownership checks pass, and the paths
# that it writes into your SSH config hold outside the container too.
# Without the script, set MCP_BOX_UID and MCP_BOX_GID, and give Compose both files with -f.
# Keys outside ~/.ssh and programs that a ProxyCommand names are not shared.
services:
  mcp-box:
    build:
      args:
        USER_NAME: ${USER:?}
        USER_ID: ${MCP_BOX_UID:?set it to the output of id -u}
        GROUP_ID: ${MCP_BOX_GID:?set it to the output of id -g}
        USER_HOME: ${HOME:?}
    volumes:
      - type: bind
        source: ${HOME}/.ssh
        target: ${HOME}/.ssh
        # Docker would make a missing one, owned by root.
        bind: { create_host_path: false }

  volumes:
    environment:
      OWNER: ${MCP_BOX_UID}:${MCP_BOX_GID}
