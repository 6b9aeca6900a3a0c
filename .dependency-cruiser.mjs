/** Holds the source to the picture in docs/internals/architecture.md. `npm run check` runs it, and imports of types count. */

/** From the bottom up. A package may import from any layer below its own, and from none beside it. */
const LAYERS = [
  ["dofs"],
  ["core"],
  ["vfs", "rpc"],
  ["exec", "wsd", "formats"],
  ["process"],
  ["regex"],
  ["interpreter", "tools", "languages", "git"],
  ["history", "archive", "events", "live", "memory", "ports", "grants", "bash", "container"],
  ["workspace"],
];
const CLIENTS = ["cli", "inspector", "agent", "loop"];

/** The `exports` of package.json. */
const ENTRY_POINTS = [
  "workspace/src/index.ts",
  "workspace/src/node/index.ts",
  "bash/src/worker/index.ts",
  "container/src/index.ts",
  "agent/src/index.ts",
  "agent/src/mcp.ts",
  "inspector/src/client/index.ts",
  "loop/src/index.ts",
];
/** The main entry point loads only in a Worker, so a client that runs elsewhere takes these parts of it directly. */
const PORTABLE_API = [
  "core/src/errors.ts",
  "core/src/rights.ts",
  "core/src/text.ts",
  "live/src/values.ts",
  "workspace/src/api.ts",
];
const ALSO_FOR = {
  // It checks its input as the workspace does, and tells open tasks from finished ones as memory does.
  loop: ["core/src/options.ts", "core/src/route.ts", "core/src/event-group.ts", "core/src/task-states.ts"],
  // `dws doctor` asks the daemon's own code whether this machine can mount, and `dws serve` clears up after daemons.
  // It also checks a network policy as it starts.
  cli: [
    "exec/src/network/patterns.ts",
    "rpc/src/protocol.ts",
    "wsd/src/exec/jobs.ts",
    "wsd/src/driver-choice.ts",
    "wsd/src/fuse/diagnose.ts",
  ],
  // Its entry point is the one that publishes `connect`, and the page makes a few calls in the same format.
  inspector: ["workspace/src/remote/connect.ts", "workspace/src/calls/wire.ts"],
  // It checks its options and its route's query as the workspace does, so that the refusals read the same.
  agent: ["core/src/options.ts", "core/src/route.ts"],
};

const inside = (...names) => `^packages/(${names.join("|")})/src/`;
const file = (path) => `^packages/${path.replaceAll(".", "\\.")}$`;

/** Forbids the package to import any file of ours, tests and scripts included, but its own and the `allowed` ones. */
const only = (name, owner, allowed) => ({
  name,
  severity: "error",
  from: { path: inside(owner) },
  to: {
    dependencyTypesNot: ["core"],
    couldNotResolve: false,
    pathNot: ["node_modules/", "^package\\.json$", inside(owner), ...allowed],
  },
});

export default {
  forbidden: [
    { name: "no-cycle", severity: "error", from: {}, to: { circular: true } },
    ...LAYERS.flatMap((layer, level) => {
      // The daemon is a program of its own. It reaches the object only over the wire.
      const below = LAYERS.slice(0, level)
        .flat()
        .filter((name) => name !== "wsd");
      return layer.map((name) =>
        only(
          "only-from-below",
          name,
          (name === "wsd" ? ["dofs", "rpc"] : below).map((lower) => inside(lower)),
        ),
      );
    }),
    ...CLIENTS.map((name) =>
      only("only-the-public-api", name, [...ENTRY_POINTS, ...PORTABLE_API, ...ALSO_FOR[name]].map(file)),
    ),
    // The rules above cannot judge an import that leads nowhere.
    {
      name: "unresolved",
      severity: "error",
      from: {},
      to: { couldNotResolve: true, path: "^(\\.|durable-workspace($|/))" },
    },
  ],
  required: [
    {
      // No path is empty, so every file of an unlisted package fails.
      name: "package-in-no-layer",
      severity: "error",
      module: { path: "^packages/[^/]+/src/", pathNot: inside(...LAYERS.flat(), ...CLIENTS) },
      to: { path: "^$" },
    },
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: "node_modules" },
};
