#!/usr/bin/env bash
# Starts a server and a mount, and runs fs-bench.sh on them beside the local disk, tmpfs and bindfs.
# It takes that script's variables, and `--json FILE`.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
case "${1:-}" in
  --json) export JSON=${2:?--json needs a file} ;;
  "") ;;
  *) echo "usage: run-fs-bench.sh [--json FILE]" >&2; exit 2 ;;
esac
node "$root/script/build.mjs"

folder=$(mktemp -d "${BASE:-${TMPDIR:-/tmp}}/dws-bench.XXXXXX")
memory=$(mktemp -d /dev/shm/dws-bench.XXXXXX)
pids=()
finish() {
  if mountpoint -q "$folder/bindfs"; then fusermount -u "$folder/bindfs" || umount "$folder/bindfs"; fi
  for pid in "${pids[@]}"; do kill "$pid" && wait "$pid" || true; done
  rm -rf --one-file-system "$folder" "$memory"
}
trap finish EXIT

# Runs a program in the background until it prints a line that matches, and leaves that match in `printed`.
start() {
  local pattern=$1 log=$folder/$2.log
  node "$root/dist/$2.js" "${@:3}" >"$log" 2>&1 &
  pids=($! "${pids[@]}")
  until printed=$(grep -m1 -oE "$pattern" "$log"); do
    kill -0 $! 2>/dev/null || { cat "$log" >&2; exit 1; }
    sleep 0.05
  done
}

export DWS_TOKEN=$RANDOM$RANDOM$RANDOM$RANDOM
start 'http://[0-9.:]+' dws serve --data "$folder/data" --port 0
export DWS_URL=$printed
start '^ready' wsd --url "$DWS_URL/c/default" --mount "$folder/mount" --cache "$folder/cache" --driver kernel

mkdir "$folder"/{disk,bindfs,bindfs-source}
others="tmpfs=$memory"
if command -v bindfs >/dev/null && bindfs --no-allow-other "$folder/bindfs-source" "$folder/bindfs"; then
  others+=" bindfs=$folder/bindfs"
fi

collect="node ${root@Q}/dist/dws.js gc --all >/dev/null"
MOUNT=$folder/mount BASE=$folder/disk OTHERS=${OTHERS-$others} BETWEEN=$collect bash "$root/script/fs-bench.sh"
