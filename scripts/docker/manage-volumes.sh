#!/usr/bin/env bash
# Shows, backs up, restores and deletes the volumes.
called_from=$PWD
# shellcheck source=scripts/docker/common.sh
source "$(dirname "$0")/common.sh"

USAGE='Usage: manage-volumes.sh COMMAND
  list                       name the volumes that exist
  inspect                    show where they are, and what the files take
  backup                     save the files and the database in ./backups/
  restore DIRECTORY [--yes]  replace them with a backup
  clean [--yes]              delete the containers and the volumes'
VOLUMES=(mcp-box-config mcp-box-data mcp-box-logs mcp-box-database mcp-box-socket)

# Runs in the PostgreSQL image, whose tar is GNU's or BusyBox's. BusyBox cannot exclude data/cache
# alone, without an upload's own data/cache, so the other entries of data are named.
# shellcheck disable=SC2016 # for the container's shell
ARCHIVE_FILES='
set -- config logs
for entry in data/* data/.[!.]* data/..?*; do
  if [ "$entry" != data/cache ] && { [ -e "$entry" ] || [ -L "$entry" ]; }; then
    set -- "$@" "$entry"
  fi
done
# Status 1 from GNU tar means that a file changed while it was read, as a log does. From BusyBox
# it means any failure.
tar -czf - "$@" || { [ $? -eq 1 ] && tar --version 2>/dev/null | grep -q "GNU tar"; }'

list() {
  local volume
  for volume in "${VOLUMES[@]}"; do
    if docker volume inspect "$volume" >/dev/null 2>&1; then echo "$volume"; fi
  done
}

inspect() {
  require_volumes
  list | xargs docker volume inspect --format '{{.Name}}  {{.Mountpoint}}'
  in_volumes du -sh config data logs </dev/null
}

backup() {
  require_volumes
  umask 077 # it holds the keys
  mkdir -p backups
  local target
  target=backups/$(date -u +%Y%m%dT%H%M%SZ)
  [[ ! -e $target ]] || fail "$target exists. Try again in a second."
  # Only a whole backup gets the name.
  draft=$(mktemp -d backups/.unfinished-XXXXXX)
  trap 'rm -rf "$draft"' EXIT

  start_database
  { in_database pg_dump --format=custom mcpbox </dev/null >"$draft/database.dump" &&
    in_database pg_restore --file=/dev/null <"$draft/database.dump"; } ||
    fail 'The database could not be dumped whole. No backup was saved.'
  { in_volumes sh -c "$ARCHIVE_FILES" </dev/null >"$draft/files.tar.gz" &&
    is_whole "$draft/files.tar.gz"; } ||
    fail 'The files could not be archived whole. No backup was saved.'
  mv "$draft" "$target"
  say 'Saved. The backup holds the keys, so keep it private.'
  echo "$PWD/$target"
}

restore() {
  local source=$1
  [[ $source == /* ]] || source=$called_from/$source
  [[ -f $source/database.dump && -f $source/files.tar.gz ]] ||
    fail "$source is not a backup: expected database.dump and files.tar.gz in it."
  is_whole "$source/files.tar.gz" || fail "$source/files.tar.gz is damaged. Nothing was changed."
  confirm "Stop MCP Box, and replace its database and files with $source?"

  # Beside the live database, which a damaged dump must not cost.
  start_database
  sql 'DROP DATABASE IF EXISTS restored' 'CREATE DATABASE restored'
  if ! in_database pg_restore --exit-on-error --no-owner --dbname=restored <"$source/database.dump"; then
    sql 'DROP DATABASE restored'
    fail "$source/database.dump could not be loaded. Nothing was changed."
  fi

  remove_server
  in_volumes sh -c 'find config data logs -mindepth 1 -maxdepth 1 ! -path data/cache \
    -exec rm -rf {} + && tar -xzf - --numeric-owner' <"$source/files.tar.gz"
  sql 'DROP DATABASE IF EXISTS mcpbox WITH (FORCE)' 'ALTER DATABASE restored RENAME TO mcpbox'
  say 'Restored. Start the server with scripts/docker/start.sh.'
}

clean() {
  confirm 'Stop MCP Box, and delete all its tools, keys, data and logs?'
  remove_server
  docker compose down
  local volume
  for volume in $(list); do docker volume rm "$volume"; done
}

is_whole() { gzip -t "$1" && tar -tzf "$1" config logs >/dev/null; }

confirm() {
  if $agreed; then return; fi
  local answer=
  printf '%s [y/N] ' "$1" >&2
  read -r answer || true
  [[ $answer =~ ^[Yy]([Ee][Ss])?$ ]] || fail 'Nothing was changed.'
}

require_volumes() {
  [[ -n $(list) ]] || fail 'MCP Box has no volumes. scripts/docker/start.sh creates them.'
}

# Leaves a running database as it is, and stops on exit one that was not running.
start_database() {
  if [[ -z $(docker compose ps --quiet --status running database) ]]; then
    trap 'rm -rf "$draft"; docker compose stop database' EXIT
  fi
  docker compose up --detach --no-recreate --wait --wait-timeout 180 database >&2
}

in_database() { docker compose exec -T --env PGUSER=mcpbox database "$@"; }

in_volumes() { docker compose run --rm -T volumes "$@"; }

sql() {
  printf '%s;\n' 'SET client_min_messages = warning' "$@" |
    in_database psql --quiet --set ON_ERROR_STOP=1 postgres
}

draft=
agreed=false
words=()
for word in "$@"; do
  if [[ $word == --yes ]]; then agreed=true; else words+=("$word"); fi
done

case ${words[0]:-}/${#words[@]} in
  list/1 | inspect/1 | backup/1 | restore/2 | clean/1) ;;
  *) fail "$USAGE" ;;
esac
require_docker
"${words[@]}"
