#!/usr/bin/env bash
# Times everyday work on a mounted workspace beside a local folder. It needs only bash 5, coreutils, awk, git and
# npm, so it can be copied into a deployed container:
#
#   MOUNT=/workspace BASE=/tmp REPS=5 WARMUP=1 bash fs-bench.sh
#
#   OTHERS="tmpfs=/dev/shm"  more folders to compare
#   ONLY='git|npm_ci'        only the groups that match
#   JSON=out.json            also write the figures there
#   PROJECT=DIR              for `npm ci`, that package.json and lockfile in place of the built-in project.
#                            If it has its node_modules, npm's cache is taken to be warm
#   BETWEEN='command'        runs after each group on the mount, untimed. Collect there: a workspace that still has
#                            the last round's chunks is spared their upload.
set -euo pipefail
export LC_ALL=C
: "${MOUNT:?set MOUNT to the mounted workspace}" "${BASE:=${TMPDIR:-/tmp}}" "${REPS:=5}" "${WARMUP:=1}"
: "${OTHERS:=}" "${ONLY:=.}" "${JSON:=}" "${PROJECT:=}" "${BETWEEN:=:}"
[[ $REPS =~ ^[1-9][0-9]*$ && $WARMUP =~ ^[0-9]+$ ]] || { echo "REPS and WARMUP must be whole numbers" >&2; exit 2; }

names=(ours disk)
declare -A roots=([ours]=$MOUNT [disk]=$BASE)
for other in $OTHERS; do names+=("${other%%=*}"); roots[${other%%=*}]=${other#*=}; done
for name in "${names[@]}"; do
  [ -d "${roots[$name]}" ] || { echo "${roots[$name]} is not a folder" >&2; exit 2; }
  roots[$name]=$(realpath "${roots[$name]}")
done
[ -z "$JSON" ] || JSON=$(realpath -m "$JSON")

inputs=$(mktemp -d "${roots[disk]}/fs-bench-inputs.XXXXXX")
trap 'cd /; rm -rf "$inputs"; for name in "${names[@]}"; do rm -rf "${roots[$name]}/fs-bench.$$"; done' EXIT
export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_NAME=bench GIT_{AUTHOR,COMMITTER}_EMAIL=bench@example.com
NPM=(--ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error)

# An fsync of the mount's root returns once the workspace has everything.
settle() { if [ "$target" = ours ]; then sync "${roots[ours]}"; fi; }

timed() {
  local label=$1 start returned
  shift
  settle
  start=${EPOCHREALTIME/./}
  "$@" >/dev/null
  returned=${EPOCHREALTIME/./}
  settle
  if ((round > 0)); then
    printf '%s\t%s\t%d\t%d\n' "$label" "$target" $((returned - start)) $((${EPOCHREALTIME/./} - start)) >>"$inputs/samples"
  fi
}

# Loops use the shell's builtins, and each program starts once, so that the time is the filesystem's.
create_files() { local i; for ((i = 0; i < $1; i++)); do echo "file $i of round $round" >"f$i"; done; }
stat_files() { local i; for ((i = 0; i < 1000; i++)); do [ -s "f$i" ]; done; }
commit_files() { git init -q && create_files 100 && git add -A && git commit -qm first; }
put() { dd if="$inputs/random$1" of=big bs=1M conv=notrunc status=none; }
get() { dd if=big of=/dev/null bs=1M status=none; }
put_then() { put 1 && "$@"; }
search() { grep -r no-such-text-anywhere node_modules || [ $? = 1 ]; }
fresh_bytes() { for n in 1 2; do head -c 64M /dev/urandom >"$inputs/random$n"; done; }

group_files() {
  timed "create 1,000 files" create_files 1000
  timed "stat 1,000 files" stat_files
  timed "remove 1,000 files" rm f{0..999}
}
group_tree() {
  timed "make a 10x10x10 tree" mkdir {0..9} {0..9}/{0..9} {0..9}/{0..9}/{0..9}
  timed "walk that tree" find .
}
group_write() { timed "write 64 MiB" put 1; }
group_overwrite() { timed "overwrite 64 MiB" put_then put 2; }
group_read() { timed "read 64 MiB" put_then get; }
group_copy() { timed "copy 64 MiB" put_then cp big copy; }
group_pure() {
  put 1
  timed "pure read 64 MiB" get
  timed "pure copy 64 MiB" cp big copy
}
group_in_place() {
  put 1
  timed "overwrite 64 MiB in place" put 2
}
group_git() { timed "git init and commit 100 files" commit_files; }
group_clone() { timed "shallow clone of 1 MB" git clone -q --depth 1 "file://$inputs/repository" clone; }
group_npm_tiny() {
  echo '{}' >package.json
  timed "tiny npm install" npm install --offline "${NPM[@]}" "$inputs/tiny-1.0.0.tgz"
}
group_npm_ci() {
  cp "$inputs"/project/package{,-lock}.json .
  timed "npm ci" npm ci --offline "${NPM[@]}"
  timed "first find" find node_modules
  timed "first grep -r" search
  search
  timed "third grep -r" search
  timed "rm -rf" rm -rf node_modules
}
group_cp_tree() { timed "cp -r of the npm tree" cp -r "$inputs/project/node_modules" .; }

prepare_clone() (
  git init -q "$inputs/repository" && cd "$inputs/repository"
  for i in {1..100}; do head -c 7500 /dev/urandom | base64 >"source$i.txt"; done
  git add -A && git commit -qm first
)
prepare_npm_tiny() (
  mkdir "$inputs/package" && cd "$inputs/package"
  echo '{"name":"tiny","version":"1.0.0"}' >package.json
  for i in {1..10}; do echo "export default $i;" >"part$i.js"; done
  tar -czf ../tiny-1.0.0.tgz -C .. package
)
# What a web application with its tools depends on. The first install fills npm's cache.
prepare_npm_ci() (
  if [ -e "$inputs/project" ]; then return; fi
  if [ -n "$PROJECT" ] && [ -d "$PROJECT/node_modules" ]; then
    ln -s "$(realpath "$PROJECT")" "$inputs/project"
    return
  fi
  mkdir "$inputs/project"
  if [ -n "$PROJECT" ]; then cp "$PROJECT"/package{,-lock}.json "$inputs/project"; fi
  cd "$inputs/project"
  if [ -z "$PROJECT" ]; then
    echo '{"name":"app","private":true}' >package.json
    npm install --package-lock-only --omit-lockfile-registry-resolved=false --prefer-offline \
      "${NPM[@]}" typescript@5.4 eslint@8 jest@29 webpack@5 \
      @babel/preset-env@7 express@4 react@18 react-dom@18 rxjs@7 lodash@4 date-fns@2 ramda@0.29 >/dev/null
  fi
  npm ci --prefer-offline "${NPM[@]}" >/dev/null
  find node_modules -type f -printf '%s\n' |
    awk '{ bytes += $1 } END { printf "The npm tree has %d files and %.0f MB.\n", NR, bytes / 1e6 }'
)
prepare_cp_tree() { prepare_npm_ci; }

mapfile -t groups < <(compgen -A function group_ | sed 's/^group_//' | grep -E "$ONLY")
((${#groups[@]} > 0)) || { echo "ONLY=$ONLY matches no group" >&2; exit 2; }
for group in "${groups[@]}"; do if [ "$(type -t "prepare_$group")" ]; then "prepare_$group"; fi; done

for ((round = 1 - WARMUP; round <= REPS; round++)); do
  if [ -t 2 ]; then printf 'round %d of %d\r' $((round + WARMUP)) $((REPS + WARMUP)) >&2; fi
  for group in $(shuf -e "${groups[@]}"); do
    if [[ $group =~ write|read|copy|pure|in_place ]]; then fresh_bytes; fi
    for target in $(shuf -e "${names[@]}"); do
      work=${roots[$target]}/fs-bench.$$
      mkdir "$work" && cd "$work"
      "group_$group"
      cd / && rm -rf "$work"
      settle
      if [ "$target" = ours ]; then eval "$BETWEEN"; fi
    done
  done
done

labels=$(declare -f "${groups[@]/#/group_}" | grep -o 'timed "[^"]*"')
awk -F '\t' -v names="${names[*]}" -v json="$JSON" -v labels="${labels//$'\n'/}" '
  function insert(key, value,  i) {
    for (i = ++count[key]; i > 1 && sorted[key, i - 1] > value; i--) sorted[key, i] = sorted[key, i - 1]
    sorted[key, i] = value
  }
  function median(key) { return (sorted[key, int((count[key] + 1) / 2)] + sorted[key, int(count[key] / 2) + 1]) / 2 }
  function spread(key) { return (sorted[key, count[key]] - sorted[key, 1]) / 2 / median(key) }
  { insert($1 SUBSEP $2, $3 / 1000); if ($2 == "ours") insert($1 SUBSEP "durable", $4 / 1000) }
  END {
    sub(/^ours disk/, "disk ours durable", names)
    columns = split(names, column, " ")
    rows = split(labels, row, /timed "|"/)
    print "Median ms, half the range as a share of it, and the multiple of the disk. \"durable\" is ours until stored."
    printf "%-30s", "work"
    for (c = 1; c <= columns; c++) printf " %22s", column[c]
    print ""
    for (r = 1; r <= rows; r++) {
      if (!((row[r], "disk") in count)) continue
      printf "%-30s", row[r]
      out = out (out ? ",\n" : "[\n") "{\"work\":\"" row[r] "\""
      for (c = 1; c <= columns; c++) {
        key = row[r] SUBSEP column[c]
        ratio = median(key) / median(row[r] SUBSEP "disk")
        printf " %8.1f ~%3.0f%% %6.2fx", median(key), 100 * spread(key), ratio
        out = out sprintf(",\"%s\":{\"medianMs\":%.3f,\"spread\":%.3f,\"ratio\":%.3f}", column[c], median(key), spread(key), ratio)
      }
      print ""
      out = out "}"
    }
    if (json) print out "\n]" > json
  }' "$inputs/samples"
