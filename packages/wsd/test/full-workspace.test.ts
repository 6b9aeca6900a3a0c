import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newAttributes, S_IFREG } from "../../dofs/src/index.ts";
import { openStore } from "../../dofs/test/store-fixture.ts";
import { Machine } from "./simulator/machine.ts";

test("a replica stops making empty files and xattrs when the workspace is full, and still deletes", () => {
  const { store } = openStore({ maxBytes: 400_000 });
  const machine = new Machine("box", store, mkdtempSync(join(tmpdir(), "dws-full-")), () => 0);
  onTestFinished(() => machine.stop());
  const { replica } = machine;
  const create = (name) => machine.blocking(() => replica.create(replica.root, name, newAttributes(S_IFREG, [0, 0])));
  const first = create("first");
  expect(() => Array.from({ length: 20_000 }, (_, i) => create(`f${i}`))).toThrow(/ENOSPC/);
  expect(store.sql.size()).toBeLessThan(2 * store.maxBytes);
  const xattr = ["user.a", "a".repeat(60_000)];
  expect(() => machine.blocking(() => replica.setAttributes(first, { xattr }))).toThrow(/ENOSPC/);
  machine.blocking(() => replica.unlink(replica.root, "first"));
  machine.flush();
  expect(store.inode(first.id)).toBeUndefined();
});
