/** Loads the heavy parts of the page on first use. */
import { call, unreachable, workspaceUrl } from "./routes.ts";
import { type Loaded, useLoaded } from "./ui/hooks.ts";

export interface Parts {
  code: typeof import("../parts/code.ts");
  terminal: typeof import("../parts/terminal.ts");
}

/** The build supplies it: see script/build/page-source.mjs. */
declare const PART_FILES: Record<keyof Parts, { file: string; hash: string }>;

const loading: Partial<Record<keyof Parts, Promise<unknown>>> = {};
const loaded: Partial<Parts> = {};
let failures = 0;

/** The policy allows a script by its hash, which `import()` cannot state. A preload can, and `import()` then finds it. */
async function load<Name extends keyof Parts>(name: Name): Promise<Parts[Name]> {
  const { file, hash } = PART_FILES[name];
  const route = `/page/${file}${failures > 0 ? `?try=${failures}` : ""}`;
  const link = document.createElement("link");
  try {
    await new Promise((onload, onerror) => {
      Object.assign(link, { rel: "modulepreload", href: workspaceUrl + route, integrity: hash, onload, onerror });
      document.head.append(link);
    });
    const part: Parts[Name] = await import(link.href);
    loaded[name] = part;
    return part;
  } catch {
    failures++;
    delete loading[name];
    // A link does not say why it failed. After a deploy the file is gone, and this says to load the page again.
    await (await call(route)).body?.cancel();
    throw unreachable();
  } finally {
    link.remove();
  }
}

export function usePart<Name extends keyof Parts>(name: Name): Loaded<Parts[Name]> {
  const { error } = useLoaded(() => (loading[name] ??= load(name)), 0);
  return { value: loaded[name], error };
}
