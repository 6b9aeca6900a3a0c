/** Runs a step and describes its outcome, or a whole tree, in terms that every correct implementation shares. */
import { createHash } from "node:crypto";
import { constants } from "node:fs";
import type { Operations, Stat, Subject } from "./subject.ts";

/** Text, or `size` bytes made from `seed`. Seed 0 gives zeros. */
export type Data = string | { size: number; seed: number };

/** Paths are relative to the case's directory. A link's target that starts with "/" is too. */
export type Step =
  | ["writeFile" | "appendFile", string, Data]
  | ["truncate" | "chmod" | "utimes", string, number]
  | ["rename" | "copyFile" | "link" | "symlink", string, string]
  | ["mkdir" | "mkdirs" | "rmdir" | "unlink" | "removeTree", string]
  | ["readFile" | "readdir" | "readlink" | "realpath" | "stat" | "lstat", string];

type Place = Pick<Subject, "fs" | "root">;

/** `utimes` steps set times before this. Any later time is a clock's, and reads as "recent". */
const RECENT_MS = Date.UTC(2020, 0);

function bytesOf(data: Data): Uint8Array {
  if (typeof data === "string") return Buffer.from(data);
  if (data.seed === 0) return Buffer.alloc(data.size);
  return createHash("shake128", { outputLength: data.size }).update(String(data.seed)).digest();
}

const digest = (bytes: Uint8Array) => `${bytes.length} bytes ${createHash("sha1").update(bytes).digest("hex")}`;
const typeOf = ({ mode }: Stat) => mode & constants.S_IFMT;

/** A directory's size and link count, and a symlink's mode and size, differ from one disk to the next. */
function describeStat(stat: Stat) {
  if (typeOf(stat) === constants.S_IFLNK) return { type: "symlink", nlink: stat.nlink };
  const common = { mode: stat.mode.toString(8), mtime: stat.mtimeMs < RECENT_MS ? stat.mtimeMs : "recent" };
  return typeOf(stat) === constants.S_IFDIR ? common : { ...common, size: stat.size, nlink: stat.nlink };
}

async function perform({ fs, root }: Place, step: Step): Promise<unknown> {
  const path = `${root}/${step[1]}`;
  switch (step[0]) {
    case "readFile":
      return digest(await fs.readFile(path));
    case "readdir":
      return (await fs.readdir(path)).sort();
    case "readlink":
    case "realpath":
      return (await fs[step[0]](path)).replace(root, "");
    case "stat":
    case "lstat":
      return describeStat(await fs[step[0]](path));
    default:
      await change(fs, root, step);
      return "done";
  }
}

function change(fs: Operations, root: string, [name, first, second]: Step) {
  const path = `${root}/${first}`;
  if (name === "writeFile" || name === "appendFile") return fs[name](path, bytesOf(second));
  if (name === "mkdir" || name === "mkdirs") return fs.mkdir(path, { recursive: name === "mkdirs" });
  if (name === "symlink") return fs.symlink(first.startsWith("/") ? root + first : first, `${root}/${second}`);
  if (name === "utimes") return fs.utimes(path, second, second);
  if (typeof second === "string") return fs[name](path, `${root}/${second}`);
  return second === undefined ? fs[name](path) : fs[name](path, second);
}

/** The step's value, or its error code. */
export async function outcome(place: Place, step: Step): Promise<unknown> {
  try {
    return await perform(place, step);
  } catch (error) {
    if (!/^E[A-Z0-9]+$/.test(error.code)) throw error;
    return error.code;
  }
}

/** Every name below the root, with its attributes, its bytes or target, and the first name of its inode. */
export async function describeTree({ fs, root }: Place) {
  const tree = {};
  const firstNames = new Map();
  const visit = async (directory: string) => {
    for (const name of (await fs.readdir(root + directory)).sort()) {
      const path = `${directory}/${name}`;
      const stat = await fs.lstat(root + path);
      if (!firstNames.has(stat.ino)) firstNames.set(stat.ino, path);
      tree[path] = { ...describeStat(stat), inode: firstNames.get(stat.ino) };
      if (typeOf(stat) === constants.S_IFDIR) await visit(path);
      else if (typeOf(stat) === constants.S_IFREG) tree[path].content = digest(await fs.readFile(root + path));
      else tree[path].target = (await fs.readlink(root + path)).replace(/^\/.*\/case-\d+/, "");
    }
  };
  await visit("");
  return tree;
}
