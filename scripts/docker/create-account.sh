#!/bin/sh
# Run by the Dockerfile: create-account.sh NAME UID GID HOME makes the server's account.
set -eu
name=$1 uid=$2 gid=$3 home=$4

if [ "$uid" -eq 0 ]; then
  echo 'MCP_BOX_UID=0: the server does not run as root. Use the ~/.ssh of an ordinary user.' >&2
  exit 1
fi

# The base image may have given the name or the uid away. useradd would refuse some real names.
{
  printf '%s:*:%s:%s::%s:/bin/sh\n' "$name" "$uid" "$gid" "$home"
  awk -F: -v name="$name" -v uid="$uid" '$1 != name && $3 != uid' /etc/passwd
} >/etc/passwd.new
mv /etc/passwd.new /etc/passwd
install -d -o "$uid" -g "$gid" "$home"
