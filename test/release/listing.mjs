/** Describes a tree as `{ path: "type mode links content" }`, in the same words for a folder and for a workspace. */
import { createHash } from "node:crypto";
import { lstat, readdir, readFile, readlink } from "node:fs/promises";

const TYPES = {
  1: "fifo",
  2: "character-device",
  4: "directory",
  6: "block-device",
  8: "file",
  10: "symlink",
  12: "socket",
};

/** What only a mount shows: extended attributes, ACLs, device numbers, owners, nanoseconds and shared inodes. */
export const DETAILS = `
  getfattr -d -e hex kinds/tagged
  getfacl -cn kinds/shared
  stat -c '%n %t:%T' kinds/character kinds/block
  stat -c '%n %u:%g' kinds/owned
  TZ=UTC stat -c '%n %y' kinds/dated
  test kinds/linked -ef kinds/deep/er/link`;

async function list(fs, folder, prefix = "") {
  const listing = {};
  for (const name of await fs.readdir(folder)) {
    const path = `${folder}/${name}`;
    const { type, mode, nlink, size } = await fs.lstat(path);
    const words = [type, (mode & 0o7777).toString(8)];
    // Filesystems disagree on a directory's size and link count.
    if (type === "directory") Object.assign(listing, await list(fs, path, `${prefix}${name}/`));
    else words.push(`links=${nlink}`);
    if (type === "symlink") words.push(await fs.readlink(path));
    if (type === "file") {
      const hash = createHash("sha256").update(await fs.bytes(path));
      words.push(`size=${size}`, hash.digest("hex").slice(0, 16));
    }
    listing[prefix + name] = words.join(" ");
  }
  return listing;
}

// `fs` shows a byte that is not UTF-8 as a lone surrogate. 0xff is the only such byte in these trees.
const toBytes = (path) =>
  Buffer.from(
    path
      .split("\udcff")
      .map((part) => Buffer.from(part).toString("latin1"))
      .join("\xff"),
    "latin1",
  );
const toName = (bytes) => bytes.toString().replaceAll("\ufffd", "\udcff");

export function listFolder(folder) {
  const disk = {
    readdir: async (path) => (await readdir(toBytes(path), "buffer")).map(toName),
    lstat: (path) => lstat(toBytes(path)).then((stats) => ({ ...stats, type: TYPES[stats.mode >> 12] })),
    readlink: (path) => readlink(toBytes(path)),
    bytes: (path) => readFile(toBytes(path)),
  };
  return list(disk, folder);
}

/** `at` is a point in history. */
export function listWorkspace({ fs }, at = "now") {
  const workspace = {
    readdir: (path) => fs.readdir(path, { at }),
    lstat: (path) => fs.lstat(path, { at }),
    readlink: (path) => fs.readlink(path, { at }),
    bytes: (path) => fs.readFile(path, { at, encoding: "bytes" }),
  };
  return list(workspace, "/workspace");
}
