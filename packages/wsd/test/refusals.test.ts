import { randomBytes } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { EMPTY_CONTENT, newAttributes, S_IFREG } from "../../dofs/src/index.ts";
import { openStore } from "../../dofs/test/store-fixture.ts";
import { Machine } from "./simulator/machine.ts";
import { Space } from "./simulator/space.ts";
import { storedTree } from "./simulator/trees.ts";

/** A mount with these files, whose workspace then has no room for another chunk. */
function mountOfFull(files: Record<string, string> = { data: "good" }) {
  const { store } = openStore();
  const space = new Space(store);
  const clock = { now: 1_000_000 };
  const machine = new Machine("box", store, mkdtempSync(join(tmpdir(), "dws-refusals-")), () => clock.now, 100, space);
  onTestFinished(() => machine.stop());
  const { replica } = machine;
  const { root } = replica;
  const as = (author?: string) => {
    const call = (work) =>
      machine.blocking(() => {
        replica.queue.author = author;
        return work();
      });
    const node = (name) => machine.find(name);
    return {
      append(name, bytes) {
        const file = node(name) ?? call(() => replica.create(root, name, newAttributes(S_IFREG, replica.time())));
        call(() => replica.write(file, file.size, Buffer.from(bytes)));
      },
      empty: (name) => call(() => replica.truncate(node(name), 0)),
      rm: (name) => call(() => replica.unlink(root, name)),
      mv: (from, to) => call(() => replica.rename(root, from, root, to)),
      fsync: (name = "") => call(() => replica.checkDurable(replica.startSync(), node(name))),
    };
  };
  for (const [name, text] of Object.entries(files)) as().append(name, text);
  machine.flush();
  space.quota = 0;
  const stored = () => Object.fromEntries(Object.entries(storedTree(store)).map(([path, { text }]) => [path, text]));
  /** A file that is accepted, sent in two commits, and refused in the second. */
  const writeTooMuch = (program, name) => {
    program.append(name, "start");
    replica.startSync();
    program.append(name, randomBytes(1000));
  };
  return { as, machine, clock, stored, writeTooMuch, store, space };
}

const DESTROYING = [
  ["delete", (program) => program.rm("data")],
  ["truncation", (program) => program.empty("data")],
  ["rename over it", (program) => program.mv("copy", "data")],
  ["rename aside", (program) => program.mv("data", "old")],
];

describe.each(DESTROYING)("a %s after a refused write", (_, destroy) => {
  test("is taken back if the mount had not heard, while new files and appends go through", () => {
    const { as, machine, stored, writeTooMuch } = mountOfFull({ data: "good", log: "one" });
    writeTooMuch(as("a"), "copy");
    machine.replica.startSync();
    destroy(as("b"));
    as("b").append("log", " two");
    as("b").append("note", "kept");
    machine.settle();
    expect(stored()).toEqual({ "": "", "/data": "good", "/copy": "start", "/log": "one two", "/note": "kept" });
    expect(machine.read(machine.find("data")).toString()).toBe("good");
    expect(() => as("b").fsync()).toThrow("ENOSPC");
  });

  test("fails for that command until it is told itself, and not for another", () => {
    const { as, machine, clock, writeTooMuch } = mountOfFull({ data: "good", junk: "junk" });
    writeTooMuch(as("a"), "copy");
    machine.settle();
    as("b").rm("junk");
    expect(() => as("b").fsync()).toThrow("ENOSPC");
    for (let tries = 0; tries < 2; tries++, clock.now += 60_000) expect(() => destroy(as("a"))).toThrow("ENOSPC");
    expect(() => as("a").fsync("copy")).toThrow("ENOSPC");
    destroy(as("a"));
    as("a").fsync();
  });
});

test("a truncation is refused though it was folded into a write from before the refused one", () => {
  const { as, machine, stored } = mountOfFull();
  as("a").append("data", " and more");
  as("a").append("copy", randomBytes(1000));
  as("a").empty("data");
  machine.settle();
  expect(stored()).toEqual({ "": "", "/data": "good" });
});

test("a truncation is refused where it would land in the conflict copy of a file that another has emptied", () => {
  const { as, machine, stored, store } = mountOfFull();
  as("a").append("data", " and more");
  machine.replica.startSync();
  as("a").append("copy", randomBytes(1000));
  as("a").empty("data");
  store.commit({}, (tx) => tx.setContent(tx.inode(machine.find("data").id), EMPTY_CONTENT));
  machine.settle();
  expect(Object.values(stored())).toEqual(["", "", "good and more"]);
});

test("a delete from before the refused write applies", () => {
  const { as, machine, stored } = mountOfFull();
  as("a").rm("data");
  as("a").append("large", randomBytes(1000));
  machine.settle();
  expect(stored()).toEqual({ "": "" });
});

test("a write that would go on from refused bytes fails, and the file can then be removed", () => {
  const { as, machine, stored, writeTooMuch } = mountOfFull();
  writeTooMuch(as("a"), "copy");
  machine.settle();
  expect(() => as("a").append("copy", "end")).toThrow("ENOSPC");
  as("a").rm("copy");
  machine.settle();
  expect(stored()).toEqual({ "": "", "/data": "good" });
});

test("a command can still be told after another has started its refused file over", () => {
  const { as, machine, writeTooMuch } = mountOfFull();
  writeTooMuch(as("a"), "copy");
  machine.settle();
  as("b").empty("copy");
  expect(() => as("a").fsync()).toThrow("ENOSPC");
  as("a").rm("data");
});

test("for a person, each refused write fails one run of deletes, and a later try works", () => {
  const { as, machine, clock, stored, writeTooMuch } = mountOfFull({ data: "good", more: "good" });
  for (const name of ["first", "second"]) {
    writeTooMuch(as(), name);
    machine.settle();
    clock.now += 60_000;
    for (const file of ["data", "more"]) expect(() => as().rm(file)).toThrow("ENOSPC");
  }
  clock.now += 1000;
  as().rm("data");
  machine.settle();
  expect(Object.keys(stored())).toEqual(["", "/first", "/more", "/second"]);
});

test("a mount that was just told of no room asks again once it has closed a deleted file", () => {
  const { as, machine, space } = mountOfFull({ old: "x".repeat(20_000), new: "" });
  const old = Object.assign(machine.find("old"), { handle: 1 });
  as().rm("old");
  machine.settle();
  expect(() => as().append("new", randomBytes(10_000))).toThrow("ENOSPC");
  space.quota = Infinity;
  machine.replica.view.release(Object.assign(old, { handle: 0 }));
  as().append("new", randomBytes(10_000));
  expect(machine.find("new").size).toBe(10_000);
});

test("a copy of refused bytes that a killed daemon left is refused for lack of room too", () => {
  const { as, machine, stored } = mountOfFull();
  const { replica } = machine;
  as().append("large", randomBytes(1000));
  replica.startSync();
  const twin = replica.create(replica.root, "twin", newAttributes(S_IFREG, replica.time()));
  replica.copy(machine.find("large"), 0, twin, 0, 1000);
  replica.startSync();
  for (const move of ["upload", "upload", "serve", "deliver"]) machine[move]();
  const errors = [];
  machine.onOutcome = (outcome) => errors.push(...(outcome?.refused ?? []).map(([, error]) => error));
  machine.restart(true);
  expect(errors).toEqual(["ENOSPC"]);
  expect(stored()["/data"]).toBe("good");
});

test("a daemon that does not say what it has heard is held for what it did before the refusal", () => {
  const { as, machine, clock, stored, writeTooMuch, store } = mountOfFull({ data: "good", junk: "junk" });
  const sendAsReleased = () => {
    machine.replica.startSync();
    for (const message of machine.journal.values()) message.json = message.json.replace(/"heard":\d+,/, "");
    machine.settle();
  };
  clock.now = store.now() - 1;
  writeTooMuch(as("a"), "copy");
  machine.replica.startSync();
  as("a").rm("data");
  sendAsReleased();
  clock.now = store.now() + 60_000;
  as("b").rm("junk");
  sendAsReleased();
  expect(Object.keys(stored())).toEqual(["", "/copy", "/data"]);
});

test("a file that is named like a conflict copy stays when it is given the other's bytes", () => {
  const { as, machine, stored } = mountOfFull({ f: "same", "f.conflict-7": "other" });
  as().empty("f.conflict-7");
  machine.settle();
  as().append("f.conflict-7", "same");
  as().rm("f");
  machine.settle();
  expect(stored()).toEqual({ "": "", "/f.conflict-7": "same" });
});
