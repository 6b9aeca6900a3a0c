import { createRequire } from "node:module";

/** `import` would first scan all four megabytes for exports, in every test file. */
export const { Miniflare } = createRequire(import.meta.url)("miniflare") as typeof import("miniflare");
