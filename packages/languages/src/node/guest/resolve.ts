/** Finds the file that `require` or `import` names, by Node's rules. */
import { isDirectory, statIfPresent } from "./file-system.ts";
import { operations } from "./fs-sync.ts";
import { ask, coded, refuse } from "./host.ts";
import { path } from "./path.ts";
import { process } from "./process.ts";
import { fileURLToPath, pathToFileURL, URL } from "./url.ts";

export type Kind = "require" | "import";
type Target = string | null | Target[] | { [key: string]: Target };

interface Package {
  directory: string;
  name?: string;
  type?: string;
  main?: unknown;
  exports?: Target;
  imports?: Target;
}

const EXTENSIONS = [".js", ".json", ".node"];
const RELATIVE = /^(\/|\.\.?(\/|$))/;
const packages = new Map<string, Package | undefined>();

export const readText = (file: string): string => (operations.readFile(file, "utf8") as string).replace(/^\ufeff/, "");

function isFile(file: string): boolean {
  const info = statIfPresent(file);
  return info !== undefined && !isDirectory(info);
}

function packageIn(directory: string): Package | undefined {
  const file = `${directory}/package.json`;
  if (!packages.has(directory))
    packages.set(directory, isFile(file) ? { ...JSON.parse(readText(file)), directory } : undefined);
  return packages.get(directory);
}

/** A directory, and each one above it. */
function upwards(directory: string): string[] {
  const names = directory === "/" ? [""] : directory.split("/");
  return names.map((_, i) => names.slice(0, names.length - i).join("/"));
}

export const moduleDirectories = (directory: string): string[] =>
  upwards(directory).flatMap((above) => (above.endsWith("/node_modules") ? [] : [`${above}/node_modules`]));

export function packageAround(directory: string): Package | undefined {
  for (const above of upwards(directory)) {
    if (above.endsWith("/node_modules")) break;
    const found = packageIn(above);
    if (found) return found;
  }
  return undefined;
}

const asFile = (file: string): string | undefined => ["", ...EXTENSIONS].map((end) => file + end).find(isFile);
const asIndex = (directory: string): string | undefined =>
  EXTENSIONS.map((end) => `${directory}/index${end}`).find(isFile);

function asDirectory(directory: string): string | undefined {
  const main = packageIn(directory)?.main;
  const named = typeof main === "string" && main ? path.resolve(directory, main) : undefined;
  return (named && (asFile(named) ?? asIndex(named))) ?? asIndex(directory);
}

/** Null is a target that forbids the name. Undefined is none for these conditions. */
function choose(target: Target | undefined, kind: Kind): string | null | undefined {
  if (typeof target !== "object" || target === null) return target;
  for (const [condition, inner] of Object.entries(target)) {
    if (!Array.isArray(target) && ![kind, "node", "module-sync", "default"].includes(condition)) continue;
    const chosen = choose(inner, kind);
    if (chosen !== undefined) return chosen;
  }
  return undefined;
}

/** Looks a name up in `exports` or `imports`. Of the keys with a star, the one with the most before it wins. */
function lookUp(table: Record<string, Target>, name: string, kind: Kind): string | null | undefined {
  if (Object.hasOwn(table, name)) return choose(table[name], kind);
  const patterns = Object.keys(table).filter((key) => key.includes("*"));
  for (const key of patterns.sort((a, b) => b.indexOf("*") - a.indexOf("*") || b.length - a.length)) {
    const [before = "", after = ""] = key.split("*");
    if (!name.startsWith(before) || !name.endsWith(after) || name.length < key.length) continue;
    return choose(table[key], kind)?.replaceAll("*", () => name.slice(before.length, name.length - after.length));
  }
  return undefined;
}

function exported({ directory, exports = null }: Package, subpath: string, kind: Kind): string | undefined {
  const hasSubpaths = typeof exports === "object" && Object.keys(exports ?? {}).some((key) => key.startsWith("."));
  const target = lookUp(hasSubpaths ? (exports as Record<string, Target>) : { ".": exports }, `.${subpath}`, kind);
  if (target) return [path.join(directory, target)].find(isFile);
  const what = subpath ? `Package subpath '.${subpath}' is not defined by "exports"` : 'No "exports" main defined';
  throw coded(Error, "ERR_PACKAGE_PATH_NOT_EXPORTED", `${what} in ${directory}/package.json`);
}

/** `import` takes a path as it is. `require` tries endings, and looks into a directory. */
function atPath(file: string, kind: Kind, onlyDirectory = false): string | undefined {
  if (kind === "require") return (onlyDirectory ? undefined : asFile(file)) ?? asDirectory(file);
  if (!isDirectory(statIfPresent(file))) return [file].find(isFile);
  throw coded(Error, "ERR_UNSUPPORTED_DIR_IMPORT", `Directory import '${file}' is not supported resolving ES modules`);
}

function inPackage(request: string, directory: string, kind: Kind): string | undefined {
  const [, name = "", subpath = ""] = /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(request) ?? [];
  const own = packageAround(directory);
  if (own?.name === name && own.exports) return exported(own, subpath, kind);
  const extra = kind === "require" ? (process.env.NODE_PATH?.split(":").filter(Boolean) ?? []) : [];
  for (const modules of [...moduleDirectories(directory), ...extra.map((each) => path.resolve(each))]) {
    if (!isDirectory(statIfPresent(modules))) continue;
    const found = packageIn(`${modules}/${name}`);
    if (found?.exports) return exported(found, subpath, kind);
    const file = atPath(`${modules}/${request}`, subpath ? kind : "require");
    if (file) return file;
  }
  return undefined;
}

function find(request: string, directory: string, kind: Kind): string | undefined {
  if (kind === "import" && (RELATIVE.test(request) || request.startsWith("file:"))) {
    return atPath(fileURLToPath(new URL(request, pathToFileURL(`${directory}/`))), kind);
  }
  if (RELATIVE.test(request)) return atPath(path.resolve(directory, request), kind, /(^|\/)\.{0,2}$/.test(request));
  if (kind === "import" && /^(data|https?):/.test(request)) refuse(`imports from ${request.split(":")[0]}: URLs`);
  if (!request.startsWith("#")) return inPackage(request, directory, kind);
  const own = packageAround(directory);
  const target = lookUp((own?.imports ?? {}) as Record<string, Target>, request, kind);
  if (own && target) return find(target, own.directory, kind);
  throw coded(TypeError, "ERR_PACKAGE_IMPORT_NOT_DEFINED", `Package import specifier "${request}" is not defined`);
}

/** The real path of a module that is not built in. `from` is the file that asks. */
export function resolveFile(request: string, from: string, kind: Kind, stack: string[] = []): string {
  const directory = path.dirname(from);
  const file = find(request, directory, kind);
  if (file) return ask("realpath", [file]);
  if (kind === "import") {
    const what = RELATIVE.test(request) ? `module '${path.resolve(directory, request)}'` : `package '${request}'`;
    throw coded(Error, "ERR_MODULE_NOT_FOUND", `Cannot find ${what} imported from ${from}`);
  }
  const trail = stack.length > 0 ? `\nRequire stack:\n- ${stack.join("\n- ")}` : "";
  throw Object.assign(coded(Error, "MODULE_NOT_FOUND", `Cannot find module '${request}'${trail}`), {
    requireStack: stack,
  });
}
