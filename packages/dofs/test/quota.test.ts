import { expect, test, vi } from "vitest";
import {
  beginImport,
  EMPTY_CONTENT,
  exchange,
  exportPage,
  IDS_PER_LEASE,
  importPage,
  newAttributes,
  S_IFREG,
  WORKSPACE,
} from "../src/index.ts";
import { openStore } from "./store-fixture.ts";

const MIB = 1024 * 1024;
const time = [5, 0];
const attributes = newAttributes(S_IFREG, time);

test("a replica keeps its overdraft; past it the commit is answered, with what adds refused and what deletes applied", () => {
  const { store } = openStore({ maxBytes: MIB });
  const { number } = store.replicas.register("key");
  const send = (sequence, operations) => {
    const commit = { replica: "key", sequence, parts: [{ operations }], whereabouts: [] };
    const request = { want: { inodes: [], entries: [] }, list: [], rows: 0, held: [], commit };
    return exchange(store, { replica: number, originOf: () => ({}) }, request).outcome;
  };
  const [first, second] = [number * IDS_PER_LEASE, number * IDS_PER_LEASE + 1];
  const create = (id, name) => ({
    op: "create",
    time,
    id,
    parent: WORKSPACE,
    name,
    attributes,
    content: EMPTY_CONTENT,
  });
  const names = () => store.list(store.inode(WORKSPACE), "", 10).entries.map(({ name }) => name);

  const size = vi.spyOn(store.sql, "size").mockReturnValue(65 * MIB);
  expect(() => store.commit({}, (tx) => tx.create(tx.inode(WORKSPACE), "direct", attributes))).toThrow(/ENOSPC/);
  expect(send(1, [create(first, "a")])).toMatchObject({ status: "applied", refused: [] });
  expect(names()).toEqual(["a"]);

  size.mockReturnValue(100 * MIB);
  const unlink = { op: "unlink", time, id: first, parent: WORKSPACE, name: "a", tag: "0" };
  const outcome = send(2, [create(second, "b"), unlink]);
  expect(outcome.status).toBe("applied");
  expect(JSON.stringify(outcome.refused)).toContain("ENOSPC");
  expect(names()).toEqual([]);
});

test("a fork's names and small files count towards its own quota", () => {
  const { store: source } = openStore();
  const content = { size: 500, inline: "x".repeat(500), chunks: [] };
  source.commit({}, (tx) => {
    for (let i = 0; i < 3000; i++) tx.create(tx.inode(WORKSPACE), `f${i}`, attributes, content);
  });
  const { store: fork } = openStore({ maxBytes: MIB / 4 });
  const pin = source.history.pin("now");
  beginImport(fork);
  const copy = (cursor?) => {
    const page = exportPage(source, pin, cursor);
    importPage(fork, page);
    if (page.next) copy(page.next);
  };
  expect(copy).toThrow(/ENOSPC/);
  expect(fork.sql.size()).toBeLessThan(1.25 * MIB);
});
