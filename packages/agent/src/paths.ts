/** Paths as a model gives them: where a write would really land, and what a missing path may have meant. */
import { errorCode } from "../../core/src/errors.ts";
import { shownPath, ToolError, type ToolWorkspace } from "./tool.ts";

type Fs = ToolWorkspace["fs"];

export const ROOT = "/workspace";
const NAMES_COMPARED = 5000;
const NEAR_NAMED = 5;
const LONGEST_COMPARED = 80;
const MAX_HOPS = 40;

export const absolute = (path: string): string => (path.startsWith("/") ? path : `${ROOT}/${path}`);
export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/";
const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
const join = (dir: string, name: string): string =>
  name === ".." ? parentOf(dir) : name === "." || name === "" ? dir : `${dir === "/" ? "" : dir}/${name}`;
/** Without `.` and `..`, as if no name in it were a symlink. */
export const lexical = (path: string): string => absolute(path).split("/").reduce(join, "/");

/** Undefined if the path leads nowhere. */
export async function unlessMissing<T>(work: Promise<T>, codes = ["ENOENT", "ENOTDIR"]): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (codes.includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** As `realpath`, but the path need not exist yet. */
async function realPlace(fs: Fs, path: string, follow: boolean, hops = { left: MAX_HOPS }): Promise<string> {
  if (path === "/" || path === ROOT) return path;
  const real = follow ? await unlessMissing(fs.realpath(path)) : undefined;
  if (real !== undefined) return real;
  const place = join(await realPlace(fs, parentOf(path), true, hops), nameOf(path));
  const target = follow ? await unlessMissing(fs.readlink(place), ["ENOENT", "ENOTDIR", "EINVAL"]) : undefined;
  if (target === undefined) return place;
  if (hops.left-- === 0) throw new ToolError("ELOOP", `the symlink ${shownPath(place)} leads in a circle`);
  return realPlace(fs, target.startsWith("/") ? target : `${parentOf(place)}/${target}`, true, hops);
}

function checkInside(path: string, place: string): string {
  if (place === ROOT || place.startsWith(`${ROOT}/`)) return place;
  const where = lexical(path) === place ? "is" : `leads to ${place},`;
  const advice = `Use a path in ${ROOT}, or make the file with exec.`;
  throw new ToolError(
    "EACCES",
    `${path} ${where} outside ${ROOT}, where no command would see it. Nothing was written. ${advice}`,
  );
}

/** Where a write to `path` lands. The store would take one outside /workspace, but each backend has its own /tmp. */
export const writablePlace = async (fs: Fs, path: string, { follow = true } = {}): Promise<string> =>
  checkInside(path, await realPlace(fs, absolute(path), follow));

/** What a person or a model types for a name that they see. macOS puts U+202F in the names of screenshots. */
const asTyped = (name: string): string =>
  name
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\p{Pd}/gu, "-");

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + Number(a[i] !== b[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row.at(-1) ?? 0;
}

/** 0 if the two look the same, and Infinity if they are not alike. */
function unlikeness(wanted: string, name: string): number {
  if (asTyped(wanted) === asTyped(name)) return 0;
  const [a = "", b = ""] = [wanted, name].map((one) => asTyped(one).toLowerCase().trim());
  const stem = (one: string): string => one.replace(/(?<=.)\.\w+$/, "");
  const edits = Math.abs(a.length - b.length) > 2 || a.length > LONGEST_COMPARED ? 3 : distance(a, b);
  const isSwap = edits === 2 && [...a].sort().join() === [...b].sort().join();
  if (isSwap || edits <= Math.min(2, a.length / 3)) return 1 + edits;
  return stem(a) === stem(b) ? 3 : Number.POSITIVE_INFINITY;
}

/** Paths that exist and are like the missing one name by name, the best first. */
async function alikePaths(fs: Fs, path: string): Promise<{ path: string; score: number }[]> {
  if (path === "/" || path === ROOT || (await fs.exists(path))) return [{ path, score: 0 }];
  const found = [];
  for (const dir of await alikePaths(fs, parentOf(path))) {
    const names = (await unlessMissing(fs.readdir(dir.path, { limit: NAMES_COMPARED }))) ?? [];
    found.push(
      ...names.map((name) => ({ path: join(dir.path, name), score: dir.score + unlikeness(nameOf(path), name) })),
    );
  }
  return found
    .filter(({ score }) => Number.isFinite(score))
    .sort((a, b) => a.score - b.score)
    .slice(0, NEAR_NAMED);
}

/** The one path that looks just like a missing one. */
export async function lookalike(fs: Fs, path: string): Promise<string | undefined> {
  const [best, second] = await alikePaths(fs, lexical(path));
  return best?.score === 0 && second?.score !== 0 && best.path !== lexical(path) ? best.path : undefined;
}

/** With the escapes that a model needs to type it, if it has characters that look like others. */
export function spelled(path: string): string {
  const shown = shownPath(path);
  const escaped = JSON.stringify(shown).replace(
    /[^ -~]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return asTyped(shown) === shown ? shown : `${shown} (in JSON, ${escaped})`;
}

/** A sentence that names the near matches of a missing path, if it has any. */
export async function nearMatches(fs: Fs, path: string): Promise<string | undefined> {
  const whole = lexical(path);
  if (await fs.exists(whole)) return undefined;
  let near = (await alikePaths(fs, whole)).map((found) => found.path);
  if (near.length === 0) {
    const glob = nameOf(whole).replace(/[\\*?[\]{}]/g, "\\$&");
    const { entries } = await fs.find(ROOT, { glob, exclude: ["node_modules", ".git"], limit: NEAR_NAMED });
    near = entries.map((entry) => entry.path);
  }
  return near.length > 0 ? `Did you mean ${near.map(spelled).join(" or ")}?` : undefined;
}
