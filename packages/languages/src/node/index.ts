import type { Tools } from "../../../process/src/tool.ts";

const REFUSED = `-i --interactive -C -h --abort-on-uncaught-exception --allow-addons --allow-child-process
--allow-fs-read --allow-fs-write --allow-wasi --allow-worker --build-snapshot
--build-snapshot-config --completion-bash --conditions --cpu-prof --cpu-prof-dir --cpu-prof-interval
--cpu-prof-name --debug-port --diagnostic-dir --disable-proto --disable-warning
--disable-wasm-trap-handler --disallow-code-generation-from-strings --dns-result-order
--enable-etw-stack-walking --enable-fips --enable-network-family-autoselection --enable-source-maps
--env-file --env-file-if-exists --experimental-default-type --experimental-eventsource
--experimental-import-meta-resolve --experimental-json-modules --experimental-loader
--experimental-modules --experimental-network-imports --experimental-network-inspection
--experimental-permission --experimental-policy --experimental-print-required-tla
--experimental-sea-config --experimental-strip-types --experimental-test-coverage
--experimental-test-module-mocks --experimental-vm-modules --experimental-wasm-modules
--experimental-websocket --expose-gc --force-context-aware --force-fips
--force-node-api-uncaught-exceptions-policy --frozen-intrinsics --harmony --heap-prof
--heap-prof-dir --heap-prof-interval --heap-prof-name --heapsnapshot-near-heap-limit
--heapsnapshot-signal --huge-max-old-generation-size --icu-data-dir --import --insecure-http-parser
--inspect --inspect-brk --inspect-port --inspect-publish-uid --inspect-wait
--interpreted-frames-native-stack --jitless --loader --max-http-header-size --max-old-space-size
--network-family-autoselection-attempt-timeout --no-addons --no-experimental-detect-module
--no-experimental-fetch --no-experimental-global-customevent --no-experimental-global-webcrypto
--no-experimental-repl-await --no-experimental-require-module --no-extra-info-on-fatal-exception
--no-force-async-hooks-checks --no-global-search-paths --no-network-family-autoselection
--node-memory-debug --openssl-config --openssl-legacy-provider --openssl-shared-config
--pending-deprecation --policy-integrity --preserve-symlinks --preserve-symlinks-main --prof
--prof-process --redirect-warnings --report-compact --report-dir --report-directory
--report-exclude-network --report-filename --report-on-fatalerror --report-on-signal --report-signal
--report-uncaught-exception --run --secure-heap --secure-heap-min --snapshot-blob --stack-size
--test --test-concurrency --test-force-exit --test-name-pattern --test-only --test-reporter
--test-reporter-destination --test-shard --test-timeout --throw-deprecation --title
--tls-cipher-list --tls-keylog --tls-max-v1 --tls-min-v1 --trace-atomics-wait --trace-deprecation
--trace-event-categories --trace-event-file-pattern --trace-exit --trace-promises
--trace-require-module --trace-sigint --trace-sync-io --trace-tls --trace-uncaught --trace-warnings
--track-heap-objects --unhandled-rejections --use-bundled-ca --use-largepages --use-openssl-ca
--use-strict --v8-options --v8-pool-size --watch --watch-path --watch-preserve-output
--zero-fill-buffers`;

export const NODE_TOOLS: Tools = {
  node: {
    usage: "[OPTION]... [SCRIPT | -] [ARGUMENT]...",
    notes: `This is QuickJS with a part of Node 20's library, 64 MiB of memory, and no network or child processes.
Modules: assert, buffer, console, crypto (hashes and random values), events, fs, module, os, path, perf_hooks, process,
querystring, readline, stream, string_decoder, timers, tty, url, util. Whatever else Node has is refused by name.`,
    options: [
      "-e, --eval=SCRIPT",
      "-p, --print",
      "-c, --check",
      "-r, --require=MODULE",
      "--input-type=TYPE",
      "--no-warnings",
      "--no-deprecation",
      "-v, --version",
    ],
    refused: REFUSED.split(/\s/),
    order: "first",
    failure: 9,
    foresee: (call) => call.doubt("this shell's node has only a part of Node's library"),
    run: async (call) => (await import("./run.ts")).run(call),
  },
};
