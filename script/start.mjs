import { buildSqlite, installPackages } from "./setup.mjs";

installPackages();
// Only the mount needs it. If it fails, the tour says what is missing and runs the rest.
if (process.platform === "linux") buildSqlite();

const { bundle } = await import("./build/bundle.mjs");
await bundle();

const { tour } = await import("./tour/tour.mjs");
await tour().catch((/** @type {Error} */ error) => {
  console.error(`\nThe tour failed: ${error.message}`);
  process.exitCode = 1;
});
