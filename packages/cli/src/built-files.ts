import { fileURLToPath, URL } from "node:url";

/** A path in dist/, where every Node bundle lies. */
export const builtFile = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
