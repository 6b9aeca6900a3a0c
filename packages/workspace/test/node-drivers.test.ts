import { storeSuitesOnEachDriver } from "./node/store-suites.ts";

// Every seed runs on better-sqlite3 in the suites' own files, and on each driver in the slow tests.
storeSuitesOnEachDriver({ HISTORY_SEEDS: "2", DWS_CONFORMANCE_SEEDS: "2" });
