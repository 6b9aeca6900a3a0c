import { installPackages } from "./setup.mjs";

installPackages();
const { bundle } = await import("./build/bundle.mjs");
await bundle();
