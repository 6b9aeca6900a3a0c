import { storeSuitesOnEachDriver } from "./node/store-suites.ts";

// The other seeds and the largest case run on better-sqlite3 in their own files, and on each driver in the slow tests.
storeSuitesOnEachDriver({
  env: { HISTORY_SEEDS: "2", DWS_CONFORMANCE_SEEDS: "2" },
  only: "^(?!.*rm -rf of 10,000 files)",
});
