// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are bash scripts
import { describe, expect, test } from "vitest";
import { Masker, Secrets } from "../../core/src/secrets.ts";
import { NetworkPolicy } from "../../exec/src/network/policy.ts";
import { open, run } from "../../grants/test/workspace.ts";

const KEY = "sk-live-0123456789";

describe("redact", () => {
  const VALUES = ["abab", "ababcd", "é\nñx", "a b/c"];
  const TEXT = "abababcd aba é\r\nñx a%20b%2Fc ababc abab";
  const MASKED = "*** aba *** *** ***c ***";

  test("masks a stream wherever it is cut, also when the masker is made anew from what may be stored", () => {
    const secrets = new Secrets(VALUES);
    expect(secrets.mask(TEXT)).toBe(MASKED);
    const bytes = Buffer.from(TEXT.slice(2));
    for (let i = 0; i <= bytes.length; i++) {
      for (let j = i; j <= bytes.length; j++) {
        const [first, second] = [new Masker(secrets), new Masker(secrets)];
        const pieces = [first.push(bytes.subarray(0, i)), first.push(bytes.subarray(i, j))];
        if (first.held) second.restore(first.held);
        pieces.push(second.push(bytes.subarray(j)), second.flush());
        expect(Buffer.concat(pieces).toString(), `${i} ${j}`).toBe(MASKED);
      }
    }
  });

  test("a terminal echoes the first three characters of a value, and no more", () => {
    const masker = new Masker(new Secrets([KEY]), { eager: true });
    const typed = [...`sk-lo ${KEY}!`].map((key) => Buffer.from(masker.push(Buffer.from(key))).toString());
    expect(typed.slice(0, 5)).toEqual(["s", "k", "-", "", "lo"]);
    expect(typed.join("")).toBe("sk-lo sk-***!");
  });

  test("no row holds a value of the workspace or of one command", async () => {
    const { ws, storage } = open({ redact: [KEY] });
    const script = `export A=${KEY}; printf sk-live-; sleep 0.05; echo 0123456789 own-secret; printf sk-l >&2`;
    const result = await run(ws, script, { redact: ["own-secret"], session: "s" });
    expect(result).toMatchObject({ stdout: "*** ***\n", stderr: "sk-l" });
    expect((await run(ws, "echo ${#A} $A", { session: "s" })).stdout).toBe("18 ***\n");
    await ws.events.append({ kind: "note", key: KEY, data: { list: [`a "${KEY}"`], n: 1 } });
    expect(await ws.events.latest({ kind: "note" })).toMatchObject({ key: "***", data: { list: ['a "***"'], n: 1 } });

    const rows = (sql) => storage.sql.exec(sql).toArray();
    const tables = rows("SELECT name FROM sqlite_master WHERE type = 'table'");
    const cells = tables.flatMap(({ name }) => rows(`SELECT * FROM ${name}`).flatMap(Object.values));
    const stored = cells.map((cell) => (cell && typeof cell === "object" ? Buffer.from(cell) : cell)).join();
    expect(stored).toContain("export A=***;");
    expect(stored).not.toMatch(/sk-live-0123|own-secret/);
  });

  test("refuses a value that is too short to mask, and does not quote it", async () => {
    expect(() => open({ redact: ["xyz"] })).toThrow(/^EINVAL(?!.*xyz).*at least 4/);
    await expect(run(open().ws, "true", { redact: [""] })).rejects.toThrow(/at least 4/);
  });
});

describe("the network policy", () => {
  test.each([
    ["a.test", ["https://a.test/x", "http://A.test/"], ["https://a.test:8443/", "https://b.a.test/", "ftp://a.test/"]],
    ["*.a.test", ["https://b.c.a.test/"], ["https://a.test/", "https://ba.test/", "https://b.a.test.c.test/"]],
    ["a.test:81/v1", ["http://a.test:81/v1/x"], ["http://a.test:81/v10", "http://a.test:81/v1/..%2fv2"]],
    ["https://a.test", ["https://a.test/"], ["http://a.test/", "https://a.test@b.test/"]],
  ])("reads the entry %s", (entry, allowed, refused) => {
    const policy = new NetworkPolicy({ allow: [entry] });
    expect([...allowed, ...refused].filter((url) => policy.allows(new URL(url)))).toEqual(allowed);
  });

  test.each(["", "a*.test", "ftp://a.test", "a.test/?q", "/a", "me@a.test"])("refuses the entry %j", (entry) => {
    expect(() => new NetworkPolicy({ allow: [entry] })).toThrow(/^EINVAL: network.allow takes/);
  });

  test("adds credentials for their own URLs alone, and masks them in an answer", async () => {
    const seen = [];
    async function fetch({ url, headers }) {
      seen.push(`${url} ${headers.get("authorization")}`);
      if (url.endsWith("/away")) return Response.redirect("https://b.test/", 302);
      return new Response(`you sent ${headers.get("authorization")}`);
    }
    const credentials = {
      "a.test": { authorization: `Bearer ${KEY}` },
      "c.test": async () => ({ authorization: "token fresh-every-time" }),
      "d.test": () => Promise.reject(new Error(KEY)),
    };
    const { ws } = open({ network: { allow: ["*.test"], credentials, fetch } });
    const curl = "curl -sSL https://a.test/away http://a.test/ https://a.test/ https://c.test/ > out; cat out";
    expect((await run(ws, curl)).stdout).toMatch(
      /^you sent nullyou sent nullyou sent Bearer \*{18}you sent token \*{16}$/,
    );
    expect(seen.slice(0, 3)).toEqual([
      `https://a.test/away Bearer ${KEY}`,
      "https://b.test/ null",
      "http://a.test/ null",
    ]);
    expect((await run(ws, "curl -sS https://d.test/")).stderr).toMatch(/^curl: \(7\) Failed to connect/);
    expect((await run(ws, "curl -sS https://a.example/")).stderr).toContain("network.allow");
  });

  test("a backend that cannot keep to it gets no command", async () => {
    const backends = [{ id: "own", description: "", connect: async () => {}, close: async () => {} }];
    await expect(run(open({ backends, network: { allow: [] } }).ws, "true")).rejects.toThrow(
      /cannot keep to the network/,
    );
  });
});
