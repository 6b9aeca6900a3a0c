/** Seeded work of every kind on a workspace, through its public API. */
import { entriesOf, saveByRename } from "./world.ts";

const bytesOf = (text) => Buffer.from(text, "latin1");
const parentOf = (path) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
const below = (path, dir) => path.startsWith(`${dir}/`);

/** `names` are few, so that two sides often choose the same. With `wild`, it also does what git cannot hold or follow. */
export function worker(random, { names = ["a", "b", "c", "d", "e", "f"], wild = false } = {}) {
  const { below: roll, pick } = random;
  let count = 0;
  // Code has many lines that are alike, and those are where two ways to compare lines disagree.
  const line = (end) =>
    end !== "\0" && roll(3) === 0
      ? pick(["}", "", "  return;"]) + end
      : `line ${++count} of ${"x".repeat(roll(12))}${roll(1e9)}${end}`;
  const newText = () => {
    const [kind, length] = [roll(10), roll(8) === 0 ? 40 : 10];
    if (kind === 0) return `\0\x01\xff${Array.from({ length }, () => line("\0")).join("")}`;
    return Array.from({ length }, () => line(kind < 3 ? "\r\n" : "\n")).join("");
  };
  const edited = (text) => {
    const end = text.includes("\0") ? "\0" : text.includes("\r\n") ? "\r\n" : "\n";
    const parts = text
      .split(end)
      .slice(0, -1)
      .map((part) => part + end);
    const at = Math.max(end === "\0" ? 1 : 0, roll(parts.length + 1));
    parts.splice(
      at,
      ...pick([[1, line(end)], [1, line(end)], [0, line(end)], parts.length > 8 ? [1] : [0, line(end)]]),
    );
    return parts.join("");
  };

  /** Returns what it did, or nothing if the step that it drew was not possible. */
  async function step(ws, only) {
    const entries = await entriesOf(ws);
    const of = (...types) => Object.keys(entries).filter((path) => types.includes(entries[path].type));
    const [file, leaf, folder] = [pick(of("file")), pick(of("file", "link")), pick(of("folder"))];
    const dir = pick(["", ...of("folder")]);
    const spot = `${dir ? `${dir}/` : ""}${pick(names)}`;
    const free = !entries[spot] && spot;
    const { fs } = ws;
    const steps = {
      create: free && (() => fs.writeFile(spot, bytesOf(newText()))),
      mkdir: free && (() => fs.writeFile(`${spot}/${pick(names)}`, bytesOf(newText()), { recursive: true })),
      symlink: free && (() => fs.symlink(`target-${++count}`, spot)),
      edit: file && (() => fs.writeFile(file, bytesOf(edited(entries[file].text)))),
      save: file && (() => saveByRename(ws, file, bytesOf(edited(entries[file].text)))),
      chmod: file && (() => fs.chmod(file, entries[file].mode === 0o644 ? 0o755 : 0o644)),
      move: leaf && leaf !== spot && entries[spot]?.type !== "folder" && (() => fs.rename(leaf, spot)),
      remove: leaf && (() => fs.rm(leaf)),
      relink: entries[leaf]?.type === "link" && (() => fs.rm(leaf).then(() => fs.symlink(`target-${++count}`, leaf))),
      moveFolder: folder && free && !below(spot, folder) && (() => fs.rename(folder, spot)),
      removeFolder: folder && (() => fs.rm(folder, { recursive: true })),
      hardLink: wild && file && free && (() => fs.link(file, spot)),
      emptyFolder: wild && free && (() => fs.mkdir(spot)),
      chmodFolder: wild && folder && (() => fs.chmod(folder, entries[folder].mode === 0o755 ? 0o700 : 0o755)),
      remake:
        wild &&
        folder &&
        (async () => {
          await fs.cp(folder, "copy.tmp", { recursive: true });
          await (free && !below(spot, folder) && roll(2)
            ? fs.rename(folder, spot)
            : fs.rm(folder, { recursive: true }));
          await fs.rename("copy.tmp", folder);
        }),
    };
    const name = pick(only ?? [...Object.keys(steps), "edit", "edit", "save", "create"]);
    if (!steps[name]) return undefined;
    await steps[name]();
    // git holds no empty folder, so none is left behind for a later step to meet.
    for (let at = parentOf(name.endsWith("Folder") ? (folder ?? "") : (leaf ?? "")); !wild && at; at = parentOf(at)) {
      if ((await fs.readdir(at).catch(() => ["gone"])).length > 0) break;
      await fs.rmdir(at);
    }
    return { name, file, leaf, folder, spot };
  }

  return async (ws, steps, only) => {
    const done = [];
    for (let tries = 0; done.length < steps && tries < 100; tries++)
      done.push(...[await step(ws, only)].filter(Boolean));
    return done;
  };
}

export const MAKING = ["create", "create", "create", "mkdir", "mkdir", "symlink"];
