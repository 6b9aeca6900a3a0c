import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  actAs,
  connection,
  hasChromium,
  pathsIn,
  row,
  shareBrowser,
  showView,
  signInLink,
  treeItem,
  visit,
} from "../../packages/inspector/test/browser.ts";
import { spawnDws } from "../harness/child.ts";
import { startDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";

const range = (count: number, start = 0) => Array.from({ length: count }, (_, i) => start + i);

describe.runIf(needs(hasChromium, "Chromium") && needs(hasFuse, "FUSE"))("the inspector, at scale", () => {
  const shared = shareBrowser();
  const { open } = shared;
  let server, browser;
  beforeAll(() => {
    ({ server, browser } = shared);
  });

  /** Gives a function that prints the longest time for which the page did not answer. */
  async function watchPauses(page) {
    await page.evaluate(() => {
      globalThis.pauses = [0];
      new PerformanceObserver((list) => pauses.push(...list.getEntries().map(({ duration }) => duration))).observe({
        type: "longtask",
      });
    });
    return async (what) => console.info(`${what}: longest pause ${await page.evaluate(() => Math.max(...pauses))} ms`);
  }
  const elements = (page) => page.locator("body *").count();

  test("a command and then 700 appends from another are two rows, live and in a tab that opens later", async () => {
    const { workspace, page } = await open();
    await workspace.exec("echo first");
    const append = { method: "PUT", body: "x", headers: { "X-Actor": "logger" } };
    for (const _ of range(700)) await (await workspace.fetch("/file/workspace/log?append=true", append)).text();
    for (const tab of [page, (await open(workspace)).page]) {
      await expect.poll(() => tab.locator(".title").allTextContents()).toEqual(["Added log", "echo first"]);
      await row(tab, "700 writes · logger").waitFor();
    }
  });

  test("undo and restore show the one edit among 6,000 touched files, and beside 6,000 installed ones", async () => {
    const { workspace, page, dialog, confirm } = await open();
    for (const batch of range(3)) {
      const operations = range(2000, batch * 2000).map((n) => ({
        op: "writeFile",
        path: `many/${n}`,
        data: "",
        recursive: true,
      }));
      await workspace.json("/batch", { operations });
    }
    await workspace.write("z.txt", "1");
    await workspace.json("/snapshots", { name: "s" });
    for (const command of ["touch many/*; echo 2 > z.txt", "cp -r many node_modules; echo 3 > z.txt"]) {
      await workspace.exec(command);
      for (const button of [
        row(page, command).getByRole("button", { name: "Undo" }),
        page.getByRole("button", { name: "Restore" }),
      ]) {
        await button.click();
        await expect.poll(() => pathsIn(dialog), { timeout: 60_000 }).toEqual(["z.txt"]);
        await confirm("Cancel");
      }
    }
  });

  test("a file of 524,288 newlines draws only the lines near the view, down to its last", async () => {
    const { workspace, page } = await open();
    await workspace.write("blank.txt", "\n".repeat(524_288));
    const report = await watchPauses(page);
    await treeItem(page, "blank.txt").click();
    await page.locator('[data-line="1"]').waitFor();
    await page.locator(".viewer .scroller").evaluate((element) => element.scrollTo(0, element.scrollHeight));
    await page.locator('[data-line="524288"]').waitFor();
    expect(await elements(page)).toBeLessThan(3000);
    await report("524,288 newlines");
  });

  test("a review of 2,000 files and a diff of 50,000 lines draw and fetch only what is near the view", async () => {
    const { workspace, page } = await open();
    const long = (word) =>
      range(25_000)
        .map((n) => `const line${n} = "${word}";\n`)
        .join("");
    await workspace.write("a-long.ts", long("old"));
    const files = range(1999).map((n) => ({ path: `src/file-${n}.ts`, data: `export const n = ${n};\n` }));
    const operations = [{ path: "a-long.ts", data: long("new") }, ...files].map((file) => ({
      op: "writeFile",
      recursive: true,
      ...file,
    }));
    await actAs(workspace, ["agent", "big"], "/batch", { operations });
    let patches = 0;
    page.on("request", (request) => request.url().includes("patch=true") && patches++);
    const report = await watchPauses(page);
    await page.getByRole("region", { name: "Turn big" }).getByRole("link", { name: "Review" }).click();
    await page.getByText("2,000 files").last().waitFor();
    await page.getByRole("button", { name: "Show all 50,001 lines" }).click();
    for (const isSplit of [false, true]) {
      await page.getByLabel("Side by side").setChecked(isSplit);
      await page
        .locator(".file-diff")
        .first()
        .evaluate((element) => element.scrollIntoView({ block: "end" }));
      await page.locator(".line.added", { hasText: 'line24999 = "new"' }).locator(".keyword").waitFor();
      expect(await elements(page)).toBeLessThan(15_000);
    }
    await page.getByLabel("Filter the files").fill("file-1998");
    await page.locator(".line.added", { hasText: "n = 1998" }).waitFor();
    expect(patches).toBeLessThan(60);
    await report("2,000 files and 50,000 lines");
  });

  test("a reviewer with a grant sees all 2,000 files of a fork beside an install, and merges all but one", async () => {
    const workspace = server.workspace();
    await workspace.write("old/moved.txt", "text\n");
    const fork = server.workspace(`${workspace.name}-fork`);
    await workspace.json("/fork", { name: fork.name });
    for (const folder of ["node_modules/dep", "src"]) {
      const paths = range(2000).map((n) => `${folder}/part-${n % 4}/file-${n}.ts`);
      await fork.json("/batch", {
        operations: paths.map((path) => ({ op: "writeFile", path, data: `"${path}";\n`, recursive: true })),
      });
    }
    await fork.json("/rename", { from: "old", to: "new" });
    const { token } = await workspace.json("/grants", { can: ["read", "merge"], actor: "reviewer", ttlMs: 600_000 });
    const asGrant = { method: "POST", headers: { authorization: `Bearer ${token}` } };
    const { code } = await (await workspace.fetch("/sign-in-codes", asGrant)).json();
    const { page, faults } = await visit(browser, `${workspace.url}/#code=${code}`);
    const report = await watchPauses(page);
    await showView(page, "Review");
    await page.getByRole("link", { name: fork.name }).click();
    await page.getByText("2,001 files").waitFor({ timeout: 60_000 });
    await page.getByLabel("Filter the files").fill("file-1999.ts");
    await page.locator(".line.added", { hasText: "src/part-3/file-1999.ts" }).waitFor();
    await page.getByLabel("Accept src/part-3/file-1999.ts").uncheck();
    await page.getByRole("button", { name: /^Merge/ }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Merge" }).click();
    await page.getByText(/^Merged 4,0\d\d changes/).waitFor({ timeout: 60_000 });
    await report("a fork of 2,000 files");
    const left = await workspace.json("/merge", { from: fork.name, dryRun: true });
    expect(left.changes.map(({ path }) => path)).toEqual(["/workspace/src/part-3/file-1999.ts"]);
    expect(await workspace.read("new/moved.txt")).toBe("text\n");
    await showView(page, "Timeline");
    await row(page, `Merged part of ${fork.name}`).getByText("reviewer").waitFor();
    expect([await page.getByRole("button", { name: /Undo|Upload/ }).count(), faults]).toEqual([0, []]);
    await page.close();
  });

  test("a tab outlasts the command whose server it used, and catches up when dws open starts again", async () => {
    const data = await mkdtemp(join(tmpdir(), "dws-open-"));
    const children = [];
    const dws = (...args) => children[children.push(spawnDws(["--data", data, ...args])) - 1];
    onTestFinished(async () => {
      for (const child of children) await child.end("SIGINT");
      await rm(data, { recursive: true, force: true });
    });
    const other = dws("exec", "--", "echo up; sleep 600");
    await other.printed(/up/);
    const first = dws("open");
    const { page } = await visit(browser, (await first.printed(/\S+#code=\w+(?=\n)/))[0]);
    await other.end("SIGINT");
    await page.getByLabel("Command").fill("touch lasted");
    await page.getByLabel("Command").press("Enter");
    await treeItem(page, "lasted").waitFor();

    await first.end("SIGINT");
    await connection(page, "Offline");
    await dws("open").printed(/#code=/);
    await dws("exec", "--", "touch again").done;
    await treeItem(page, "again").waitFor();
    await page.close();
  });

  test("pages back through 10,000 events, and the rows in view never move", async () => {
    const workspace = server.workspace();
    for (const batch of range(20)) {
      await workspace.json("/events", { events: range(500, batch * 500).map((n) => ({ kind: "step", key: `${n}` })) });
    }
    const { page, faults } = await visit(browser, await signInLink(workspace));
    const list = page.locator(".events");
    await list.getByText("step 9999").waitFor();

    /** Scrolls to one end, waits for the page that this loads, and gives how far a row in view has moved. */
    const turnPage = (older: boolean) =>
      list.evaluate(async (element, older) => {
        const end = () => [...element.querySelectorAll(".event")].at(older ? -1 : 0);
        element.scrollTop = older ? element.scrollHeight : 1;
        const watched = end();
        const { top } = watched.getBoundingClientRect();
        while (end() === watched) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        const seqs = [...element.querySelectorAll(".event")].map((row) => Number(row.dataset.seq));
        return { moved: watched.isConnected ? watched.getBoundingClientRect().top - top : Number.NaN, seqs };
      }, older);

    const seen = new Set();
    while (!seen.has(1)) {
      await workspace.json("/events", { kind: "meanwhile" });
      const { moved, seqs } = await turnPage(true);
      expect(Math.abs(moved)).toBeLessThan(1);
      expect(seqs.length).toBeLessThanOrEqual(600);
      for (const seq of seqs) seen.add(seq);
    }
    expect(range(10_000, 1).filter((seq) => !seen.has(seq))).toEqual([]);
    for (const _ of range(3)) expect(Math.abs((await turnPage(false)).moved)).toBeLessThan(1);

    await page.getByRole("button", { name: "Jump to the latest" }).click();
    await expect.poll(() => list.locator(".event").first().textContent()).toContain("meanwhile");
    await expect.poll(() => list.evaluate((element) => element.scrollTop)).toBe(0);
    expect(faults).toEqual([]);
    await page.close();
  });

  test("keeps the latest command in view when its commits fill the window", async () => {
    const workspace = server.workspace();
    await workspace.write("earlier.txt", "");
    await workspace.exec("for i in $(seq 620); do mkdir d$i; done");
    // A little more than the window holds.
    expect((await workspace.json("/status")).rev).toBeCloseTo(620, -1);
    const { page } = await visit(browser, await signInLink(workspace));
    await row(page, "earlier.txt").waitFor();
    expect(await row(page, "seq 620").isVisible()).toBe(true);
    await page.close();
  });

  test("scrolls a directory of 50,000 entries with a few dozen rows, and adds one with no new listing", async () => {
    const workspace = server.workspace();
    const name = (n: number) => `file-${String(n).padStart(5, "0")}`;
    await workspace.json("/mkdir", { path: "big" });
    for (const batch of range(20)) {
      const operations = range(2500, batch * 2500).map((n) => ({ op: "writeFile", path: `big/${name(n)}`, data: "" }));
      await workspace.json("/batch", { operations });
    }
    const { page, faults } = await visit(browser, await signInLink(workspace));
    await treeItem(page, "big").click();
    await page.locator('[aria-setsize="50000"]').first().waitFor();

    const frames = await page.getByRole("tree").evaluate(async (tree) => {
      const frames = [];
      for (let step = 1, last = performance.now(); step <= 200; step++) {
        tree.scrollTop = (tree.scrollHeight * step) / 200;
        await new Promise(requestAnimationFrame);
        const rows = [...tree.querySelectorAll("[role=treeitem]")];
        const [first, final, view] = [rows[0], rows.at(-1), tree].map((element) => element.getBoundingClientRect());
        const filled = first.top <= view.top && final.bottom >= view.bottom - 1;
        frames.push({ rows: rows.length, filled, ms: performance.now() - last });
        last = performance.now();
      }
      return frames;
    });
    expect(frames.filter(({ rows, filled }) => rows > 60 || !filled)).toEqual([]);
    const times = frames.map(({ ms }) => Math.round(ms)).sort((a, b) => a - b);
    console.info(`frames while scrolling: median ${times[100]} ms, 95th percentile ${times[190]} ms`);

    const daemon = await startDaemon(workspace);
    onTestFinished(() => daemon.stop());
    const listed = [];
    page.on("request", (request) => request.url().includes("/file/workspace/big/?") && listed.push(request.url()));
    await daemon.bash("echo new > big/file-49998b");
    await treeItem(page, "file-49998b").waitFor();
    expect(listed).toEqual([]);
    await page.getByRole("tree").press("End");
    await page.getByRole("tree").press("Enter");
    await page.getByRole("heading", { name: "big/file-49999" }).waitFor();
    expect(faults).toEqual([]);
  });
});
