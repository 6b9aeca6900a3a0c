/** Loads CommonJS itself, and gives QuickJS the source of each ES module. */
import { parse as findExports } from "cjs-module-lexer";
import { BUILT_IN } from "./built-in.ts";
import { codeOf } from "./file-system.ts";
import { askForValue, type Callback, coded, define, onlyOptions, refuse, wrongType } from "./host.ts";
import { complete, realNames, standIn } from "./lacking.ts";
import { path } from "./path.ts";
import { moduleDirectories, packageAround, readText, resolveFile } from "./resolve.ts";
import { fileURLToPath, pathToFileURL } from "./url.ts";

/** The global through which generated source reaches this file. */
const LINK = Symbol.for("node:modules");
const LINK_SOURCE = 'globalThis[Symbol.for("node:modules")]';
/** QuickJS cannot fail while it resolves a name. Such a name stands for the error, and fails when it is loaded. */
const FAILED = "failed:";
const MODULE_SYNTAX = /^\s*(import\s*[\w{*"']|export\s*[\w{*])|[;}]\s*(import|export)\b|\bimport\.meta\b|\bawait\b/m;

const failures: unknown[] = [];
const cache: Record<string, Module> = Object.create(null);
/** ES modules that have no file, by the names that they run under. */
const given = new Map<string, string>();
let main: Module | undefined;

export const evaluate = (source: string, file: string, isModule = false, onlyCompile = false): unknown =>
  askForValue("evaluate", [source, file, isModule, onlyCompile]);

const withoutShebang = (source: string): string => source.replace(/^#!/, "//");

function builtInName(request: string): string | undefined {
  const name = request.replace(/^node:/, "");
  if (realNames("modules").includes(name) || realNames("modules").includes(request)) return name;
  if (name === request) return undefined;
  throw coded(Error, "ERR_UNKNOWN_BUILTIN_MODULE", `No such built-in module: ${request}`);
}

/** A package often loads a module that it never uses, so it is refused only then. A script is refused at once. */
function checkBuiltIn(name: string, from: string): void {
  if (BUILT_IN.has(name)) return;
  if (!from.includes("/node_modules/")) refuse(`the module ${name}`);
}

function builtIn(name: string): object {
  return BUILT_IN.get(name) ?? (realNames(name).length > 0 ? complete(name, {}) : standIn(`the module ${name}`, false));
}

const wrap = (source: string, file: string): Callback =>
  evaluate(
    `(function (exports, require, module, __filename, __dirname) {${withoutShebang(source)}\n})`,
    file,
  ) as Callback;

/** Whether source that may be either kind is an ES module: it is if it compiles only as one. */
export function looksLikeModule(source: string, file: string): boolean {
  if (!MODULE_SYNTAX.test(source)) return false;
  try {
    wrap(source, file);
    return false;
  } catch (error) {
    if (error instanceof SyntaxError) return true;
    throw error;
  }
}

export function isModule(file: string): boolean {
  if (/\.(node|wasm|[cm]?ts)$/.test(file)) refuse(`a loader for ${path.extname(file)} files`);
  if (/\.(mjs|cjs|json)$/.test(file)) return file.endsWith(".mjs");
  const type = packageAround(path.dirname(file))?.type;
  return type === "module" || (type !== "commonjs" && looksLikeModule(readText(file), file));
}

export function checkSyntax(source: string, file: string, asModule: boolean): void {
  if (!asModule) wrap(source, file);
  else evaluate(withoutShebang(source), `${file}?check`, true, true);
}

export class Module {
  readonly path: string;
  exports: unknown = {};
  loaded = false;
  readonly children: Module[] = [];
  readonly paths: string[];
  declare readonly parent: Module | null;

  constructor(
    public id: string,
    readonly filename = id,
    parent: Module | null = null,
  ) {
    this.path = path.dirname(filename);
    this.paths = moduleDirectories(this.path);
    define(this, { parent });
    parent?.children.push(this);
  }

  resolve(request: string): string {
    if (typeof request !== "string") throw wrongType("id", "of type string", request);
    if (builtInName(request)) return request;
    if (this.paths.length !== moduleDirectories(this.path).length) refuse("changes to module.paths");
    const stack = [];
    for (let module: Module | null = this; module; module = module.parent) stack.push(module.filename);
    return resolveFile(request, this.filename, "require", stack);
  }

  require(request: string): unknown {
    const file = this.resolve(request);
    const name = builtInName(file);
    if (!name) return loadCommonJs(file, this);
    checkBuiltIn(name, this.filename);
    return builtIn(name);
  }
}

export function requireFor(module: Module): Callback {
  const resolve = (request: string, options?: { paths?: string[] }): string => {
    onlyOptions("require.resolve", options, "paths");
    if (options?.paths?.[1]) refuse("several paths for require.resolve");
    return (options?.paths?.[0] ? new Module(path.resolve(options.paths[0], "_")) : module).resolve(request);
  };
  const require = (request: unknown) => module.require(request as string);
  return Object.assign(require, { resolve, main, cache, extensions: standIn("require.extensions", false) });
}

function requireModule(file: string): unknown {
  const loaded = evaluate(
    `import * as all from ${JSON.stringify(pathToFileURL(file).href)}; export { all };`,
    `${file}?require`,
    true,
  );
  if (loaded instanceof Promise)
    throw coded(
      Error,
      "ERR_REQUIRE_ASYNC_MODULE",
      `require() cannot be used on an ESM graph with top-level await: ${file}`,
    );
  const { all } = loaded as { all: Record<string, unknown> };
  if ("module.exports" in all) return all["module.exports"];
  if (!("default" in all) || "__esModule" in all) return all;
  const name = JSON.stringify(pathToFileURL(file).href);
  return evaluate(
    `export * from ${name}; export { default } from ${name}; export const __esModule = true;`,
    `${file}?marked`,
    true,
  );
}

export function loadCommonJs(file: string, parent: Module | null, isMain = false): unknown {
  const known = cache[file];
  if (known) return known.exports;
  const module = new Module(isMain ? "." : file, file, parent);
  if (isMain) main = module;
  cache[file] = module;
  try {
    if (file.endsWith(".json")) module.exports = readJson(file);
    else if (isModule(file)) module.exports = requireModule(file);
    else wrap(readText(file), file).call(module.exports, module.exports, requireFor(module), module, file, module.path);
    module.loaded = true;
  } finally {
    if (!module.loaded) delete cache[file];
  }
  return module.exports;
}

function readJson(file: string): unknown {
  try {
    return JSON.parse(readText(file));
  } catch (error) {
    if (error instanceof SyntaxError) error.message = `${file}: ${error.message}`;
    throw error;
  }
}

/** Runs a file as an ES module, or the given source as if it were that file. */
export function importMain(file: string, source?: string): Promise<unknown> {
  if (source !== undefined) given.set(file, source);
  return import(source === undefined ? pathToFileURL(file).href : file);
}

/** An import's query or fragment makes another instance of the module, so it is part of the name. */
const fileOf = (name: string): string => name.replace(/\?[^/]*$/, "");

export function resolveImport(request: string, from: string): string {
  try {
    if (given.has(request)) return request;
    const name = builtInName(request);
    if (name) checkBuiltIn(name, from);
    const query = /[?#].*$/.exec(request.slice(1))?.[0];
    if (name) return `node:${name}`;
    return resolveFile(request, path.resolve(fileOf(from)), "import") + (query ? `?${encodeURIComponent(query)}` : "");
  } catch (error) {
    return FAILED + (failures.push(error) - 1);
  }
}

/** The names that Node finds in CommonJS source without running it. */
function exportNames(file: string, seen = new Set<string>()): string[] {
  if (seen.has(file) || !/\.c?js$/.test(file)) return [];
  seen.add(file);
  const { exports, reexports } = findExports(readText(file));
  const inherited = reexports.flatMap((request) => {
    try {
      return builtInName(request) ? [] : exportNames(resolveFile(request, file, "require"), seen);
    } catch (error) {
      if (codeOf(error) === "MODULE_NOT_FOUND") return [];
      throw error;
    }
  });
  return [...exports, ...inherited];
}

function facade(name: string, names: string[]): string {
  const unique = [...new Set(names)].filter((each) => each !== "default").map((each) => JSON.stringify(each));
  const lines = unique.map((quoted, i) => `const _${i} = link.member(all, ${quoted}); export { _${i} as ${quoted} };`);
  return `const link = ${LINK_SOURCE}, all = link.load(${JSON.stringify(name)}); export default all; ${lines.join(" ")}`;
}

export function sourceOfImport(name: string): string {
  if (name.startsWith(FAILED)) throw failures[Number(name.slice(FAILED.length))];
  if (name.startsWith("node:")) {
    const short = name.slice("node:".length);
    const listed = realNames(short).map((entry) => entry.replace(/[.=]$/, ""));
    return facade(name, [...Object.keys(BUILT_IN.get(short) ?? {}), ...listed]);
  }
  const file = fileOf(name);
  if (!given.has(name) && !isModule(file)) return facade(file, exportNames(file));
  const source = withoutShebang(given.get(name) ?? readText(file));
  if (source.includes("\0")) refuse("modules with a null byte in their source");
  return source.includes("import.meta")
    ? `${LINK_SOURCE}.describe(import.meta, ${JSON.stringify(file)});${source}`
    : source;
}

define(globalThis, {
  [LINK]: {
    load: (name: string) => (name.startsWith("node:") ? builtIn(name.slice("node:".length)) : loadCommonJs(name, null)),
    member(all: object, name: string): unknown {
      const found = Object.getOwnPropertyDescriptor(Object(all), name);
      // A value that this library lacks refuses as soon as it is read, even if nobody imports it.
      return found?.get && found.set && !found.enumerable ? standIn(name, false) : Reflect.get(Object(all), name);
    },
    describe(meta: object, filename: string): void {
      const url = pathToFileURL(filename).href;
      const resolve = (request: string): string =>
        builtInName(request)?.replace(/^/, "node:") ?? pathToFileURL(resolveFile(request, filename, "import")).href;
      Object.assign(meta, { dirname: path.dirname(filename), filename, resolve, url });
    },
  },
});

const builtinModules = realNames("modules").filter((name) => !name.startsWith("node:"));
BUILT_IN.set(
  "module",
  complete("module", {
    builtinModules,
    isBuiltin: (name: string) => builtinModules.includes(name.replace(/^node:/, "")),
    createRequire: (file: unknown) =>
      requireFor(new Module(`${file}`.replace(/^file:.*/s, fileURLToPath).replace(/\/$/, "/_"))),
  }),
);
