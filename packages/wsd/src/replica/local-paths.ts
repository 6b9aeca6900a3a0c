import picomatch from "picomatch";
import { decodeName, type Name } from "../../../dofs/src/index.ts";

/**
 * Tells whether a path, relative to the mount, is one of `--local`'s or lies under one. As in `.gitignore`, a glob
 * with no slash but at its end matches at any depth.
 */
export function localPaths(globs: readonly string[]): (path: Name) => boolean {
  if (globs.length === 0) return () => false;
  const patterns = globs.flatMap((typed) => {
    const glob = typed.trim().replace(/\/+$/, "");
    const pattern = glob.includes("/") ? glob.replace(/^(\/workspace\/|\.?\/)/, "") : `**/${glob}`;
    return [pattern, `${pattern}/**`];
  });
  const matches = picomatch(patterns, { dot: true, nonegate: true });
  return (path) => matches(decodeName(path));
}
