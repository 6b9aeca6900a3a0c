import { storeSuitesOnEachDriver } from "../../packages/workspace/test/node/store-suites.ts";

storeSuitesOnEachDriver();
