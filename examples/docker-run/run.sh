#!/usr/bin/env bash
# Usage: run.sh [docker|podman]
set -euo pipefail
root="$(cd "$(dirname "$0")/../.." && pwd)"
engine="${1:-$(docker info >/dev/null 2>&1 && echo docker || echo podman)}"
command -v "$engine" >/dev/null || { echo "this needs docker or podman" >&2; exit 1; }
[ -f "$root/dist/dws.js" ] || node "$root/script/build.mjs"

if [ -z "${IMAGE:-}" ]; then
  IMAGE=durable-workspace
  "$engine" build --network=host ${BASE:+--build-arg "BASE=$BASE"} -t "$IMAGE" "$root"
fi

work="$(mktemp -d)"
name="dws-example-$$"
DWS_TOKEN="$(node -p 'crypto.randomUUID()')"
export DWS_TOKEN DWS_WORKSPACE=demo
dws() { node "$root/dist/dws.js" "$@" </dev/null; }

# Prints the first line of a log that matches, as soon as there is one.
await_line() {
  until grep -s -m1 "$1" "$2"; do
    kill -0 "$3" 2>/dev/null || { cat "$2" >&2; return 1; }
    sleep 0.1
  done
}

node "$root/dist/dws.js" serve --data "$work/data" --port 0 >"$work/server.log" 2>&1 &
server=$!
trap '"$engine" rm -f "$name-1" "$name-2" >/dev/null 2>&1 || true; kill $server; wait; rm -rf "$work"' EXIT
DWS_URL="$(await_line 'listening on' "$work/server.log" $server | grep -o 'http://[0-9.:]*')"
export DWS_URL

start_container() {
  local flags=(--rm --name "$name-$1" --network=host -e DWS_TOKEN)
  [ "${FUSE:-1}" = 0 ] || flags+=(--device /dev/fuse --cap-add SYS_ADMIN --security-opt apparmor=unconfined)
  "$engine" run "${flags[@]}" "$IMAGE" \
    wsd --url "$DWS_URL/c/demo" --mount /workspace --cache /var/cache/wsd --backend box >"$work/$1.log" 2>&1 &
  container=$!
  await_line '^ready' "$work/$1.log" $container
}

stop_container() {
  "$engine" stop -t 60 "$name-$1" >/dev/null
  wait $container
}

start_container 1
dws exec -b box -- 'git init -q -b main && npm init -y >/dev/null && git add -A &&
  git -c user.name=demo -c user.email=demo@example.com commit -qm "Made in the first container"'
# No command waits for this write. SIGTERM sends it, if it is still pending.
"$engine" exec "$name-1" sh -c 'echo "Written just before the stop" > /workspace/last.txt'
stop_container 1

start_container 2
dws exec -b box -- 'git fsck && git log --format=%s && cat last.txt'
stop_container 2
