#!/bin/sh
# What docker-compose.yml needs of the official PostgreSQL image's entry point.
set -eu

if [ "$(id -u)" -eq 0 ]; then
  install -d -o postgres -m 700 "$PGDATA"
  install -d -o postgres -m 3775 /var/run/postgresql
  exec setpriv --reuid postgres --regid postgres --init-groups sh "$0"
fi

if [ ! -f "$PGDATA/PG_VERSION" ]; then
  initdb --username "$POSTGRES_USER" --auth "$POSTGRES_HOST_AUTH_METHOD" --encoding UTF8
  echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
fi
exec postgres
