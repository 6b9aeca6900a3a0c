import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { hasChromium, launch, row, signInLink, treeItem, visit } from "../../packages/inspector/test/browser.ts";
import { startDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";

const range = (count: number, start = 0) => Array.from({ length: count }, (_, i) => start + i);

describe.runIf(needs(hasChromium, "Chromium") && needs(hasFuse, "FUSE"))("the inspector, at scale", () => {
  let server, browser;
  beforeAll(async () => {
    [server, browser] = await Promise.all([startServer(), launch()]);
  });
  afterAll(() => Promise.all([browser?.close(), server?.stop()]));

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
    const older = page.getByRole("button", { name: "Show older" });
    await older.waitFor();
    expect(await row(page, "seq 620").isVisible()).toBe(true);
    await older.click();
    await row(page, "earlier.txt").waitFor();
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
