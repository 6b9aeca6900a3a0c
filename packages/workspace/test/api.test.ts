import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startWorker } from "../../../test/harness/workerd.ts";
import { connect } from "../src/remote/connect.ts";
import { SUITE } from "./api/suite.ts";
import { CALLS, nestedText, unrefused } from "./options/calls.ts";

let worker: Awaited<ReturnType<typeof startWorker>>;
beforeAll(async () => {
  worker = await startWorker(new URL("./api/worker.ts", import.meta.url), { durableObjects: { PROJECT: "Project" } });
});
afterAll(() => worker?.stop());

const open = (options = {}) => connect({ url: `${worker.url}/c/${crypto.randomUUID()}`, token: "secret", ...options });
const passes = async (way, name) =>
  expect(await (await worker.fetch(`/${way}/${encodeURIComponent(name)}`)).text()).toBe("passed");

describe.each(Object.keys(SUITE))("%s", (name) => {
  test("in the object", () => passes("local", name));
  test("through a stub", () => passes("stub", name));
  test("over a connection", async () => SUITE[name](await open()));
});

test.each([
  "the next call works, whether it reads or writes",
  "a watcher goes on from where it was",
  "a handle hears what became of its command",
  "a write that was on its way says that its outcome is unknown",
])("when the object restarts under a stub, %s", (name) => passes("restart", name));

test("a stub can be handed to another object, which runs a command on it", () => passes("handed", "on"));

describe("a connection", () => {
  test("refuses an unknown option of each call by name, and changes nothing", async () => {
    const names = Object.keys(CALLS).filter((name) => name !== "stub" && name !== "watchers.register");
    expect(await unrefused(await open(), names)).toEqual([]);
  });

  test.each([
    [{ token: "wrong" }, "UNAUTHORIZED"],
    [{ token: undefined }, "UNAUTHORIZED"],
    [{ url: "host/c/name" }, "EINVAL"],
    [{ tokn: "secret" }, "EINVAL"],
    [{ fetch: async () => new Response("<html>") }, "NO_ROUTE"],
    [{ fetch: (url, init) => fetch(url.replace("/calls", "/more/calls"), init) }, "NO_ROUTE"],
  ])("is not made with %o", (options, code) => expect(open(options)).rejects.toMatchObject({ code }));

  test("refuses what is too deep, too large or not offered, also when it is sent by hand", async () => {
    const { events, fs, projections } = await open();
    await events.append({ kind: "deep", data: JSON.parse(nestedText(512)) });
    expect(JSON.stringify((await events.latest()).data)).toBe(nestedText(512));
    await expect(events.append({ kind: "deep", data: JSON.parse(nestedText(8000)) })).rejects.toThrow("nested more");
    await expect(fs.batch([{ op: "writeFile", path: "f", data: new Uint8Array(2 ** 25) }])).rejects.toThrow("E2BIG");
    await expect(projections.register({ name: "p", initial: 0, fold: () => 1 })).rejects.toThrow("fold: this function");
    for (const [body, words] of [
      [`{"name":"events.append","args":[${nestedText(100_000)}]}`, "nested more"],
      ['{"name":"history._peer","args":[]}', "no call"],
      ['{"name":"constructor","args":[]}', "no call"],
      ['{"name":"projections.register","args":[{"fold":{"$":"callback"}}]}', "no callback"],
      ['{"name":"fs.writeFile","args":["f",{"$":"bytes","v":9}],"$bytes":9}\nshort', "not a call"],
    ]) {
      const init = { method: "POST", body, headers: { Authorization: "Bearer secret" } };
      expect((await (await worker.fetch("/c/by-hand/calls", init)).json()).error.message).toContain(words);
    }
  });

  test("sends a call again when its answer is lost only if it cannot apply twice", async () => {
    let lose = 0;
    async function lossy(url, init) {
      const response = await fetch(url, init);
      if (init.method !== "POST" || lose-- <= 0) return response;
      await response.arrayBuffer();
      throw new TypeError("fetch failed");
    }
    const { fs, shell } = await open({ fetch: lossy });
    lose = 1;
    await expect(fs.appendFile("f", "a")).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
    lose = 1;
    await (await shell.exec("printf b >> f")).result();
    lose = 2;
    expect(await fs.readFile("f", "utf8")).toBe("ab");
  });

  test("reads a source only as fast as the workspace takes it", async () => {
    let [made, taken, ahead] = [0, 0, 0];
    async function counting(url, init) {
      const response = await fetch(url, init);
      if (url.endsWith("/input")) taken += init.body.length;
      return response;
    }
    async function* source() {
      for (; made < 2 ** 24; made += 2 ** 16) {
        ahead = Math.max(ahead, made - taken);
        yield new Uint8Array(2 ** 16);
      }
    }
    expect(await (await open({ fetch: counting })).fs.writeFile("f", source())).toMatchObject({ size: 2 ** 24 });
    expect(ahead).toBeLessThan(2 ** 23);
  });

  test("is all that `close` ends", async () => {
    const url = `${worker.url}/c/closing`;
    const first = await open({ url });
    const waiting = expect((await first.fs.watch()).next()).rejects.toMatchObject({ code: "CLOSED" });
    await first.close();
    await waiting;
    await expect(first.status()).rejects.toMatchObject({ code: "CLOSED" });
    expect(await (await open({ url })).fs.readdir(".")).toEqual([]);
  });
});
