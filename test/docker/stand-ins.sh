#!/usr/bin/env bash
# stand-ins.sh NODE_PREFIX [DEBIAN_ROOT]: makes podman images to stand in for Node's and
# PostgreSQL's, where no image registry can be reached. NODE_PREFIX holds bin/node (24) and bin/npm.
# DEBIAN_ROOT is a Debian 13 tree, made if missing. Needs root.
set -euo pipefail
node_prefix=$(realpath "${1:?Usage: stand-ins.sh NODE_PREFIX [DEBIAN_ROOT]}")
root=$(realpath -m "${2:-${TMPDIR:-/var/tmp}/mcp-box-debian}")
cd "$(dirname "$0")"

if [[ ! -d $root ]]; then
  debootstrap --variant=minbase --include=ca-certificates,libstdc++6,libatomic1 trixie "$root"
fi

# The images trust what this machine trusts, in case its packages come through a proxy.
bundle=/etc/ssl/certs/ca-certificates.crt
mkdir -p "$root/opt/node" "$root/usr/local/share/ca-certificates"
find /usr/local/share/ca-certificates -name '*.crt' -exec cp {} "$root/usr/local/share/ca-certificates" \;
chroot "$root" update-ca-certificates
cp -a "$node_prefix"/{bin,lib} "$root/opt/node"
ln -sf /opt/node/bin/{node,npm} "$root/usr/local/bin"
cp postgres-stand-in.sh "$root/usr/local/bin"
rm -f "$root"/var/cache/apt/archives/*.deb

tar -C "$root" -c . | podman import \
  --change "ENV NODE_EXTRA_CA_CERTS=$bundle" --change "ENV SSL_CERT_FILE=$bundle" \
  --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
  - localhost/node-stand-in

podman build --network host --tag localhost/postgres-stand-in - <<'DOCKERFILE'
FROM localhost/node-stand-in
RUN mkdir /etc/postgresql-common \
  && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
  && apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql-17
ENV PATH=$PATH:/usr/lib/postgresql/17/bin PGDATA=/var/lib/postgresql/data
STOPSIGNAL SIGINT
ENTRYPOINT ["sh", "/usr/local/bin/postgres-stand-in.sh"]
DOCKERFILE
