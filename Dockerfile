# Any Debian 12 or later with Node 24 and npm will do.
ARG BASE_IMAGE=node:24-trixie-slim

FROM ${BASE_IMAGE} AS system
# g++ and make are for node-gyp, where an npm package has no prebuilt addon. The base has Node's headers.
RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    bubblewrap ca-certificates g++ git make netbase openssh-client python3 python3-pip-whl tini \
  && rm -rf /var/lib/apt/lists/*

FROM system AS uv
# pip runs from its wheel, so the image needs no installed copy.
RUN python3 "$(echo /usr/share/python-wheels/pip-*.whl)/pip" install \
  --quiet --root-user-action=ignore --no-cache-dir --only-binary=:all: --target /uv 'uv>=0.12,<1'

FROM ${BASE_IMAGE} AS dependencies
WORKDIR /build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund

FROM dependencies AS build
COPY . .
RUN npm run build \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && mkdir /package \
  && mv package.json node_modules deploy dist migrations python /package \
  && chmod -R a+rX /package \
  && chmod a+x /package/dist/main.js

FROM system
COPY --from=uv /uv/bin/uv /usr/local/bin/uv
# Not under /usr, which every sandbox can read.
COPY --from=build /package /app/server

# ssh takes the default login name and `~` from the account, so docker-compose.ssh.yml sets these.
ARG USER_NAME=mcp-box
ARG USER_ID=1000
ARG GROUP_ID=1000
ARG USER_HOME=/app/mcp-box/data
COPY scripts/docker/create-account.sh /tmp/
RUN sh /tmp/create-account.sh "$USER_NAME" "$USER_ID" "$GROUP_ID" "$USER_HOME" \
  && rm /tmp/create-account.sh \
  && cd /app \
  && install -d -o "$USER_ID" -g "$GROUP_ID" mcp-box/config mcp-box/data mcp-box/logs \
  && ln -s /app/server/dist/main.js /usr/local/bin/mcp-box

USER ${USER_ID}:${GROUP_ID}
ENV NODE_ENV=production MCP_BOX_HOME=/app/mcp-box HOME=${USER_HOME}
WORKDIR /app/mcp-box
EXPOSE 47070 47071
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:47071/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--"]
CMD ["mcp-box", "serve", "--host", "0.0.0.0"]
