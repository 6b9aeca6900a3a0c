#!/usr/bin/env bash
# Measures what sync takes and costs. See docs/reference/performance.md. It takes ONLY (a pattern of measurement names), REPS,
# PROJECT as fs-bench.sh does, COMPUTER (a folder in which @cloudflare/computer is installed), RELEASE (a built
# checkout of an earlier version) and `--json FILE`. A PROJECT that has its node_modules is not installed again.
# `wake` also takes WAKE_COMMANDS (a pattern) and WAKE_DATA (a folder that keeps its workspace for the next run).
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
node "$root/script/build.mjs"
# Two folders below the root, as the build's own files are, which is how they find it.
bundle=$root/script/sync-bench/bundle.mjs
"$root/node_modules/.bin/esbuild" "$root/script/sync-bench/main.ts" --bundle --platform=node --format=esm \
  --packages=external --log-level=warning --outfile="$bundle"
exec node "$bundle" "$@"
