import { buildSqlite, installPackages } from "./setup.mjs";

installPackages();
// The example's daemons need it.
if (!buildSqlite()) process.exit(1);

const { bundle } = await import("./build/bundle.mjs");
await bundle();
await import("../examples/pull-request/local/start.mjs");
