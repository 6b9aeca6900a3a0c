import { deepStrictEqual } from "node:assert/strict";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FsError, isDirectory, MAX_DEPTH, MAX_LINKS, newAttributes, rules, S_IFDIR, S_IFREG } from "../src/index.ts";

/** The plainest tree that the rules can work on. It keeps removed nodes, as an open descriptor does. */
class PlainTree {
  readonly nodes = [];
  readonly announced = new Set();
  readonly root = Object.assign(this.make(S_IFDIR), { nlink: 2 });

  make(type) {
    const node = { ...newAttributes(type, [0, 0]), id: this.nodes.length, nlink: 0, parent: -1, entries: {} };
    this.nodes.push(node);
    return node;
  }

  child = (dir, name) => this.nodes[dir.entries[name]];
  isEmpty = (dir) => Object.keys(dir.entries).length === 0;
  parentOf = (dir) => this.nodes[dir.parent];
  willChange = (node) => void this.announced.add(node.id);

  setEntry(dir, name, child) {
    if (!child) delete dir.entries[name];
    else {
      dir.entries[name] = child.id;
      child.parent = dir.id;
    }
  }

  /** Each node's links, counted by a walk from the root. */
  countLinks() {
    const links = this.nodes.map((node) => (node === this.root ? 2 : 0));
    const visit = (dir) => {
      for (const [name, id] of Object.entries(dir.entries)) {
        const child = this.nodes[id];
        if (!isDirectory(dir) || !NAMES.includes(name)) throw new Error(`node ${dir.id} cannot hold "${name}"`);
        if (isDirectory(child)) {
          if (links[id] > 0 || child.parent !== dir.id) throw new Error(`directory ${id} has two parents`);
          links[dir.id]++;
          links[id]++;
        }
        links[id]++;
        visit(child);
      }
    };
    visit(this.root);
    return links;
  }
}

const NAMES = ["a", "b", "c"];
const name = fc.oneof(
  { weight: 15, arbitrary: fc.constantFrom(...NAMES) },
  { weight: 1, arbitrary: fc.constantFrom("", ".", "..", "a/b", "a\0", "n".repeat(256)) },
);
const step = fc.record({
  kind: fc.constantFrom("mkdir", "mkdir", "create", "link", "unlink", "rename", "rename", "exchange"),
  picks: fc.tuple(fc.nat(999), fc.nat(999), fc.nat(9)),
  names: fc.tuple(name, name),
  time: fc.tuple(fc.nat(9), fc.nat(9)),
});

/** Returns the call, and the entries that it must leave if it succeeds. No other entry may change. */
function plan(tree, { kind, picks, names: [name, toName], time }) {
  const live = tree.nodes.filter((node) => isDirectory(node) && node.nlink > 0);
  const among = picks[2] === 0 ? tree.nodes : live;
  const [dir, toDir] = [among[picks[0] % among.length], among[picks[1] % among.length]];
  const [node, other] = [tree.child(dir, name), tree.child(toDir, toName)];
  if (kind === "unlink") return [() => rules.unlink(tree, dir, name, time), [dir, name, undefined]];
  if (kind === "rename" || kind === "exchange") {
    const left = kind === "exchange" || node === other ? other : undefined;
    return [() => rules[kind](tree, dir, name, toDir, toName, time), [dir, name, left], [toDir, toName, node]];
  }
  const linked =
    kind === "link" ? tree.nodes[picks[1] % tree.nodes.length] : tree.make(kind === "mkdir" ? S_IFDIR : S_IFREG);
  return [() => rules.link(tree, dir, name, linked, time), [dir, name, linked]];
}

test("any steps keep a valid tree: each does just what it says, or is refused and changes nothing", () => {
  const seen = new Set();
  const property = fc.property(fc.array(step, { minLength: 10, maxLength: 40 }), (steps) => {
    const tree = new PlainTree();
    for (const step of steps) {
      const [call, ...edits] = plan(tree, step);
      const before = tree.nodes.map((node) => ({ ...node, entries: { ...node.entries } }));
      tree.announced.clear();
      try {
        call();
      } catch (error) {
        if (!(error instanceof FsError)) throw error;
        seen.add(error.code);
        deepStrictEqual([tree.nodes, tree.announced.size], [before, 0]);
        continue;
      }
      seen.add(step.kind);
      for (const node of tree.nodes) if (!tree.announced.has(node.id)) deepStrictEqual(node, before[node.id]);
      for (const [dir, name, child] of edits) {
        if (child) before[dir.id].entries[name] = child.id;
        else delete before[dir.id].entries[name];
      }
      const links = tree.countLinks();
      for (const { id, nlink, entries, ctime } of tree.nodes) {
        deepStrictEqual([nlink, entries], [links[id], nlink > 0 ? before[id].entries : {}]);
        expect(ctime.join() >= before[id].ctime.join()).toBe(true);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 250 });
  expect([...seen].sort().join(" ")).toBe(
    "EEXIST EINVAL EISDIR ENAMETOOLONG ENOENT ENOTDIR ENOTEMPTY EPERM create exchange link mkdir rename unlink",
  );
});

test("the last link and the deepest directory are taken, and one more is refused", () => {
  const tree = new PlainTree();
  const file = Object.assign(tree.make(S_IFREG), { nlink: MAX_LINKS - 1 });
  rules.link(tree, tree.root, "b", file, [0, 0]);
  expect(() => rules.link(tree, tree.root, "c", file, [0, 0])).toThrow(/EMLINK/);
  let dir = tree.root;
  for (let depth = 1; depth < MAX_DEPTH; depth++) dir = Object.assign(tree.make(S_IFDIR), { nlink: 2, parent: dir.id });
  rules.link(tree, dir, "a", tree.make(S_IFDIR), [0, 0]);
  expect(() => rules.link(tree, tree.child(dir, "a"), "a", tree.make(S_IFDIR), [0, 0])).toThrow(/ENAMETOOLONG/);
});
