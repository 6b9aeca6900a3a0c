/** The object database: packs, loose objects, and new objects that are not stored yet. */
import { Buffer } from "node:buffer";
import { Lru } from "../../../dofs/src/lru.ts";
import { MIB } from "../../../process/src/protocol.ts";
import { asBuffer, childOf } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Disk, NewFile } from "./disk.ts";
import {
  type Commit,
  EMPTY_TREE,
  type GitObject,
  hashObject,
  type ObjectType,
  OID_BYTES,
  type Oid,
  objectHeader,
  parseCommit,
  parseFields,
  parseTree,
  TREE,
  type TreeEntry,
  textObject,
  treeObject,
  type Version,
} from "./formats.ts";
import { PackBuilder } from "./pack-builder.ts";
import { checkObjectSize, PackFile, PackMemory } from "./pack-file.ts";
import { encodePackIndex, PackIndex } from "./pack-index.ts";
import { deflate } from "./zlib.ts";

/** From this many new objects on, a pack is cheaper than a file and a directory for each. */
const PACK_FROM = 24;
const MAX_UNSTORED_BYTES = 6 * MIB;
const MAX_INDEX_BYTES = 24 * MIB;
const MAX_TREE_DEPTH = 2048;
const READ_ONLY = 0o100444;

export function checkDepth(path: string): void {
  if (path.length > 2 * MAX_TREE_DEPTH) throw unsupported("paths of over 4096 bytes");
}

export class Objects {
  readonly memory: PackMemory;
  /** The commits of a shallow clone whose parents were left out. */
  shallow = new Set<Oid>();
  private packs: { index: PackIndex; file: PackFile }[] | undefined;
  private loose: Map<string, Oid[] | undefined> | undefined;
  private readonly unstored = new Map<Oid, GitObject>();
  private unstoredBytes = 0;
  /** Objects that only this run needs, such as the index as a tree. */
  private readonly imagined = new Map([[EMPTY_TREE, textObject("tree", "")]]);
  private readonly trees = new Lru<Oid, TreeEntry[]>(6 * MIB);
  private readonly commits = new Lru<Oid, Commit>(4 * MIB);

  constructor(
    readonly disk: Disk,
    readonly directory: string,
  ) {
    this.memory = new PackMemory(disk);
  }

  rescan(): void {
    this.packs = this.loose = undefined;
  }

  async find(oid: Oid): Promise<GitObject | undefined> {
    const held = this.unstored.get(oid) ?? this.imagined.get(oid);
    if (held) return held;
    if (this.disk.due(500)) await this.disk.rest();
    for (const { index, file } of await this.loadPacks()) {
      const offset = index.offsetOf(oid);
      if (offset !== undefined) return file.read(offset);
    }
    const stored = await this.disk.read(this.loosePath(oid));
    if (!stored) return undefined;
    const { inflater } = this.memory;
    const from = (position: number): Uint8Array => stored.subarray(position);
    const start = (await inflater.inflate(from, 0, 32, true)).data.toString("latin1");
    const [header, type, size] = /^(commit|tree|blob|tag) (\d+)\0/.exec(start) ?? [];
    if (!header) throw fatal(`loose object ${oid} is corrupt`);
    checkObjectSize(Number(size));
    const { data } = await inflater.inflate(from, 0, header.length + Number(size));
    return { type: type as ObjectType, data: data.subarray(header.length) };
  }

  async read(oid: Oid, type?: ObjectType): Promise<GitObject> {
    const object = await this.find(oid);
    if (!object) throw fatal(`bad object ${oid}`);
    if (type && object.type !== type) throw fatal(`object ${oid} is a ${object.type}, not a ${type}`);
    return object;
  }

  /** Throws now what reading the object would, where that costs little to tell. */
  async checkReadable(oid: Oid): Promise<void> {
    for (const { index, file } of await this.loadPacks()) {
      const offset = index.offsetOf(oid);
      if (offset !== undefined) return void (await file.entry(offset));
    }
    if (!this.unstored.has(oid)) await this.read(oid);
  }

  async blob(oid: Oid): Promise<Buffer> {
    return (await this.read(oid, "blob")).data;
  }

  async tree(oid: Oid): Promise<TreeEntry[]> {
    const known = this.trees.get(oid);
    const entries = known ?? parseTree((await this.read(oid, "tree")).data);
    if (!known) this.trees.set(oid, entries, 180 * entries.length);
    if (this.disk.due(50 + 30 * entries.length)) await this.disk.rest();
    return entries;
  }

  async commit(oid: Oid): Promise<Commit> {
    const known = this.commits.get(oid);
    const commit = known ?? parseCommit(oid, (await this.read(oid, "commit")).data);
    if (!known) this.commits.set(oid, commit, 900 + commit.message.length);
    if (this.disk.due(300)) await this.disk.rest();
    return this.shallow.has(oid) ? { ...commit, parents: [] } : commit;
  }

  /** Follows tags, and a commit to its tree, as far as `type`. Without one, to the first object that is no tag. */
  async peel(oid: Oid, type?: ObjectType): Promise<Oid | undefined> {
    for (let at = oid; ; ) {
      const object = await this.read(at);
      if (type ? object.type === type : object.type !== "tag") return at;
      if (object.type === "tree" || object.type === "blob") return undefined;
      at = parseFields(object.data).one(object.type === "tag" ? "object" : "tree");
    }
  }

  async entryAt(tree: Oid, path: string): Promise<Version | undefined> {
    let found: Version | undefined = { mode: TREE, oid: tree };
    for (const name of path.split("/").filter(Boolean)) {
      found = found?.mode === TREE ? (await this.tree(found.oid)).find((entry) => entry.name === name) : undefined;
    }
    return found;
  }

  /** Every file below a tree, in git's order. */
  async files(tree: Oid, directory = "", into = new Map<string, Version>()): Promise<Map<string, Version>> {
    checkDepth(directory);
    for (const entry of await this.tree(tree)) {
      const path = childOf(directory, entry.name);
      if (entry.name.includes("/")) throw fatal(`invalid path '${path}'`);
      if (entry.mode === TREE) await this.files(entry.oid, path, into);
      else into.set(path, entry);
    }
    return into;
  }

  async has(oid: Oid): Promise<boolean> {
    if (this.unstored.has(oid)) return true;
    if ((await this.loadPacks()).some(({ index }) => index.offsetOf(oid) !== undefined)) return true;
    return (await this.looseLike(oid)).includes(oid);
  }

  async startingWith(prefix: string): Promise<Oid[]> {
    const packed = (await this.loadPacks()).flatMap(({ index }) => index.startingWith(prefix));
    return [...new Set([...packed, ...(await this.looseLike(prefix)).filter((oid) => oid.startsWith(prefix))])];
  }

  /** Git's default length grows with the number of packed objects. */
  async abbreviate(oid: Oid, least?: number): Promise<string> {
    const count = (await this.loadPacks()).reduce((sum, { index }) => sum + index.count, 0);
    let length = least ?? Math.max(7, Math.ceil((32 - Math.clz32(count)) / 2));
    const others = (await this.startingWith(oid.slice(0, length))).filter((other) => other !== oid);
    while (others.some((other) => other.startsWith(oid.slice(0, length)))) length++;
    return oid.slice(0, length);
  }

  /** It can be read at once, and is stored by `flush` at the latest. */
  async add(object: GitObject, oid = hashObject(object)): Promise<Oid> {
    if (this.disk.due(500 + (object.data.length >> 2))) await this.disk.rest();
    if (await this.has(oid)) return oid;
    this.unstored.set(oid, object);
    this.unstoredBytes += 300 + object.data.length;
    if (this.unstoredBytes > MAX_UNSTORED_BYTES) await this.flush();
    return oid;
  }

  /** It can be read during this run, and is never stored. */
  imagine(object: GitObject): Oid {
    const oid = hashObject(object);
    this.imagined.set(oid, object);
    return oid;
  }

  /** The tree of these files, which must be in git's order. Without `keep`, it exists only for this run. */
  async treeOf(files: Iterable<readonly [string, Version]>, keep: boolean): Promise<Oid> {
    const open: { path: string; entries: TreeEntry[] }[] = [];
    let current = { path: "", entries: [] as TreeEntry[] };
    const close = async (): Promise<Oid> => {
      const object = treeObject(current.entries);
      const oid = keep ? await this.add(object) : this.imagine(object);
      const above = open.pop();
      above?.entries.push({ mode: TREE, oid, name: current.path.slice(above.path.length, -1) });
      current = above ?? current;
      return oid;
    };
    for (const [path, { mode, oid }] of files) {
      while (!path.startsWith(current.path)) await close();
      for (let at = path.indexOf("/", current.path.length); at >= 0; at = path.indexOf("/", at + 1)) {
        open.push(current);
        current = { path: path.slice(0, at + 1), entries: [] };
      }
      current.entries.push({ mode, oid, name: path.slice(current.path.length) });
      if (this.disk.due(150)) await this.disk.rest();
    }
    while (open.length > 0) await close();
    return close();
  }

  async flush(): Promise<void> {
    if (this.unstored.size === 0) return;
    const updates: NewFile[] = [];
    if (this.unstored.size < PACK_FROM) {
      for (const [oid, object] of this.unstored) {
        const whole = Buffer.concat([Buffer.from(objectHeader(object)), object.data]);
        updates.push({ path: this.loosePath(oid), bytes: await deflate(whole, this.disk), mode: READ_ONLY });
      }
    } else {
      const builder = new PackBuilder(this.disk);
      for (const [oid, object] of this.unstored) await builder.add(oid, object);
      const pack = builder.finish();
      const checksum = pack.subarray(-OID_BYTES);
      const name = `${this.directory}/pack/pack-${checksum.toString("hex")}`;
      const index = await encodePackIndex(builder.placed, checksum, this.disk);
      updates.push({ path: `${name}.pack`, bytes: pack, mode: READ_ONLY });
      updates.push({ path: `${name}.idx`, bytes: index, mode: READ_ONLY });
    }
    await this.disk.writeAll(updates);
    this.unstored.clear();
    this.unstoredBytes = 0;
    this.rescan();
  }

  private loosePath(oid: Oid): string {
    return `${this.directory}/${oid.slice(0, 2)}/${oid.slice(2)}`;
  }

  /** The loose objects with the same first two digits. */
  private async looseLike(prefix: string): Promise<Oid[]> {
    this.loose ??= new Map((await this.disk.list(this.directory, true)).map(({ name }) => [name, undefined]));
    const { loose } = this;
    const first = prefix.slice(0, 2);
    if (loose.has(first) && !loose.get(first)) {
      const entries = await this.disk.list(`${this.directory}/${first}`);
      loose.set(
        first,
        entries.map(({ name }) => first + name),
      );
    }
    return loose.get(first) ?? [];
  }

  private async loadPacks(): Promise<{ index: PackIndex; file: PackFile }[]> {
    if (this.packs) return this.packs;
    const packs = [];
    const entries = await this.disk.list(`${this.directory}/pack`);
    const names = new Set(entries.map(({ name }) => name));
    const indexes = entries.filter(({ name }) => name.endsWith(".idx") && names.has(name.replace(/idx$/, "pack")));
    if (indexes.reduce((sum, { size }) => sum + size, 0) > MAX_INDEX_BYTES) {
      throw unsupported("a repository with this many objects");
    }
    for (const { name } of indexes) {
      const path = `${this.directory}/pack/${name}`;
      const bytes = await this.disk.read(path);
      if (!bytes) continue;
      const index = new PackIndex(asBuffer(bytes));
      packs.push({ index, file: new PackFile(path.replace(/idx$/, "pack"), this.memory, (id) => index.offsetOf(id)) });
    }
    this.packs = packs;
    return packs;
  }
}
