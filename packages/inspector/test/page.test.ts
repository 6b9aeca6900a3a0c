import { once } from "node:events";
import { createServer } from "node:http";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startDaemon } from "../../../test/harness/daemon.ts";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { startProxy } from "../../../test/harness/proxy.ts";
import { connection, hasChromium, row, shareBrowser, showView, signInLink, treeItem, visit } from "./browser.ts";

const canBrowse = needs(hasChromium, "Chromium");
const shared = shareBrowser();
const { open } = shared;
let server, browser;
beforeAll(() => {
  ({ server, browser } = shared);
});

describe.runIf(canBrowse)("the inspector", () => {
  test.runIf(needs(hasFuse, "FUSE"))("follows a mount: its writes, live output, undo, lag and conflicts", async () => {
    const { workspace, page, confirm } = await open();
    const proxy = await startProxy(server);
    const daemon = await startDaemon(workspace, { backend: "box", via: proxy.url });
    onTestFinished(() => daemon.stop().then(() => proxy.stop()));

    await daemon.bash("echo first > notes.txt");
    await treeItem(page, "notes.txt").click();
    await daemon.bash("echo second >> notes.txt");
    await page.getByRole("region", { name: "File" }).getByText("first second").waitFor();

    await showView(page, "Timeline");
    await page.getByLabel("Backend").selectOption("box");
    const gate = `${daemon.cache}/go`;
    await page.getByLabel("Command").fill(`expr 40 + 2; until [ -e ${gate} ]; do sleep 0.05; done; rm notes.txt`);
    await page.getByLabel("Command").press("Enter");
    const command = row(page, "expr 40").last();
    await expect.poll(() => command.locator(".output").allTextContents()).toEqual(["42\n"]);
    expect(await command.getByRole("button", { name: "Stop" }).isVisible()).toBe(true);
    await daemon.bash(`touch ${gate}`);
    await command.locator(".line.deleted", { hasText: "second" }).waitFor();
    await treeItem(page, "notes.txt").waitFor({ state: "detached" });

    await command.getByRole("button", { name: "Undo" }).click();
    await confirm("Undo");
    await command.getByText("undone").waitFor();
    await expect.poll(() => daemon.bash("cat notes.txt || true")).toBe("first\nsecond\n");

    await showView(page, "Replicas");
    await page.getByRole("row", { name: "box" }).getByText("up to date").waitFor();
    proxy.partition();
    await daemon.bash("echo mine >> notes.txt");
    await workspace.write("notes.txt", "theirs\n");
    proxy.restore();
    await showView(page, "Conflicts");
    await page.getByRole("row").getByRole("link", { name: "conflict" }).click();
    await page.getByRole("region", { name: "File" }).getByText("mine").waitFor();

    // Deleting the copy settles the conflict, in this tab and in one that opens later.
    await showView(page, "Conflicts");
    const badge = page.locator(".count.conflicts");
    expect(await badge.textContent()).toBe("1");
    await daemon.bash("rm notes*conflict*");
    await page.getByText("No conflicts").waitFor();
    expect(await badge.count()).toBe(0);
    const later = (await open(workspace)).page;
    await showView(later, "Conflicts");
    await later.getByText("No conflicts").waitFor();
  });

  test("asks before it undoes or restores, and shows what an undo left alone", async () => {
    const { workspace, page, confirm } = await open();
    await workspace.write("a.txt", "start\n");
    await page.getByRole("button", { name: "Snapshot", exact: true }).click();
    await page.getByLabel("Name").fill("clean / 1");
    await confirm("Take snapshot");
    await row(page, "clean / 1").waitFor();
    await workspace.exec("echo command > a.txt; echo command > b.txt");
    await workspace.write("a.txt", "later\n");

    const undo = row(page, "echo command").getByRole("button", { name: "Undo" });
    await undo.click();
    await page.getByRole("dialog").getByText("b.txt", { exact: true }).waitFor();
    await page.keyboard.press("Escape");
    expect(await workspace.read("b.txt")).toBe("command\n");
    await undo.click();
    await confirm("Undo");
    await page.getByRole("dialog", { name: "Undone, with 1 conflict" }).getByText("a.txt").waitFor();
    await confirm("Close");
    await expect(workspace.read("b.txt")).rejects.toThrow("404");

    await showView(page, "Snapshots");
    await page.getByRole("button", { name: "Restore", exact: true }).click();
    await confirm("Restore");
    await expect.poll(() => workspace.read("a.txt")).toBe("start\n");
    await page.getByRole("button", { name: "Delete" }).click();
    await confirm("Delete");
    await page.getByText("No snapshots").waitFor();
  });

  test("works by keyboard: the tree, the views, the title and the command box", async () => {
    const { workspace, page } = await open();
    await workspace.write("src/main.ts", "export {};");
    await treeItem(page, "src").waitFor();
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("f", "ArrowRight");
    await treeItem(page, "main.ts").waitFor();
    await press("ArrowDown", "Enter");
    await page.getByText("export {};").waitFor();
    await press("5");
    await page.getByRole("img", { name: "Content over time" }).waitFor();

    await page.getByTitle("Edit the title").press("Enter");
    await page.getByLabel("Title", { exact: true }).fill("By keyboard");
    await press("Enter");
    await expect.poll(() => page.title()).toBe("By keyboard · Durable Workspace");
    // The new title may be pushed before the reply that closes its field, which would take the next key.
    await page.getByTitle("Edit the title").waitFor();
    await press("/");
    await page.locator("#command:focus").waitFor();
    await page.keyboard.type("touch made");
    await press("Enter");
    await treeItem(page, "made").waitFor();
  });

  test("draws the memory as it grows, with every task", async () => {
    const { workspace, page } = await open();
    await showView(page, "Memory");
    await page.getByText("Nothing is remembered yet").waitFor();
    const triplets = [{ subject: "<b>app</b>", relation: "uses", object: "SQLite" }];
    await workspace.json("/memory", { action: "commit", params: { triplets } });
    await page.getByRole("group", { name: "Memory graph" }).getByRole("button", { name: "<b>app</b>" }).waitFor();
    await page.getByLabel("Search the memory").fill("unheard");
    await page.getByText("No fact matches").waitFor();

    for (let n = 1; n <= 14; n++) {
      await workspace.json("/memory", { action: "task_create", params: { id: `t${n}`, description: `chore ${n}` } });
    }
    await expect.poll(() => page.getByText(/^chore \d+/).count()).toBe(14);
  });

  test("keeps what it shows while the server is down, and catches up with no reload", async () => {
    const { workspace, page } = await open();
    await workspace.write("before.txt", "");
    await treeItem(page, "before.txt").waitFor();
    await server.kill();
    await connection(page, "Offline");
    expect(await treeItem(page, "before.txt").isVisible()).toBe(true);
    expect(await page.getByRole("button", { name: "Run" }).isDisabled()).toBe(true);
    await server.start();
    await workspace.write("after.txt", "");
    await treeItem(page, "after.txt").waitFor();
    await row(page, "after.txt").waitFor();
    await connection(page, "Live");
  });
});

describe.runIf(canBrowse)("a signed-in browser", () => {
  let workspace, link, page, faults;
  beforeAll(async () => {
    workspace = server.workspace();
    link = await signInLink(workspace);
    ({ page, faults } = await visit(browser, link));
  });

  async function backToInspector() {
    await page.goto(workspace.url);
    await connection(page, "Live");
  }

  test("holds a cookie for this workspace alone, which no script reads, and no code in its address", async () => {
    const scope = { httpOnly: true, sameSite: "Strict", path: `/c/${workspace.name}` };
    expect(await page.context().cookies()).toMatchObject([scope]);
    expect(page.url()).toBe(`${workspace.url}/`);
    const second = await browser.newPage();
    await second.goto(link);
    await second.getByRole("heading", { name: "That link has been used" }).waitFor();
    await second.close();
  });

  test("shows HTML and terminal escapes as text, in names, contents, commands, output and diffs", async () => {
    const raw = "<img src=x onerror=localStorage.ran=1>\x1b[31m";
    const shown = raw.replace("\x1b", "\\x1b");
    await workspace.exec(`echo '${raw}' | tee '${raw}'`);
    await workspace.fetch("/title", { method: "PUT", body: JSON.stringify({ title: "<i>title</i>" }) });
    const command = row(page, `echo '${shown}'`);
    await command.locator(".summary").click();
    await command.locator(".output").getByText(shown).waitFor();
    await command.locator(".line.added").getByText(shown).waitFor();
    await command.getByRole("link", { name: shown }).waitFor();
    await treeItem(page, shown).click();
    await page.locator(".source").getByText(shown).waitFor();
    await page.getByRole("heading", { name: "<i>title</i>" }).waitFor();
    expect(await page.locator("img, i").count()).toBe(0);
    expect(await page.locator("body").textContent()).not.toContain("\x1b");
    expect(faults).toEqual([]);
  });

  test("runs no script of a stored HTML or SVG file, in the viewer or at its own address", async () => {
    const script = "<script>localStorage.ran = 1</script>";
    await workspace.write("a.html", `<!doctype html>${script}`);
    await workspace.write("a.svg", `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">${script}</svg>`);
    for (const name of ["a.html", "a.svg"]) {
      await treeItem(page, name).click();
      await page.getByRole("heading", { name }).waitFor();
      await page.locator(".source").getByText(script).waitFor();
      const download = page.waitForEvent("download");
      await page.evaluate((url) => location.assign(url), `${workspace.url}/file/workspace/${name}`);
      await download;
    }
    expect(await page.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth))).toBe(9);
    expect(await page.evaluate(() => localStorage.ran)).toBeUndefined();
  });

  test("lets a page on another port call no route, open no socket and frame nothing", async () => {
    const opens = (url) =>
      new Promise((resolve) => {
        const socket = new WebSocket(url.replace("http", "ws"));
        socket.onopen = () => resolve(true);
        socket.onerror = () => resolve(false);
      });
    expect(await page.evaluate(opens, `${workspace.url}/live`)).toBe(true);
    expect(await page.evaluate(opens, `${workspace.url}/sync`)).toBe(false);

    const neighbour = createServer((_, response) => response.setHeader("content-type", "text/html").end("<body>"));
    await once(neighbour.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void neighbour.close().closeAllConnections());
    await page.goto(`http://127.0.0.1:${neighbour.address().port}/`);
    expect(await page.evaluate(opens, `${workspace.url}/live`)).toBe(false);

    const posted = { method: "POST", body: JSON.stringify({ path: "from-outside" }) };
    for (const [route, init] of [
      ["/mkdir", posted],
      ["/status", {}],
    ]) {
      const reply = page.waitForResponse(workspace.url + route);
      const options = { ...init, mode: "no-cors", credentials: "include", referrerPolicy: "no-referrer" };
      await page.evaluate(
        ([url, options]) => fetch(url, options).then(String, String),
        [workspace.url + route, options],
      );
      // Not 401: the browser did send the cookie.
      expect((await reply).status()).toBe(403);
    }
    expect((await workspace.fetch("/stat/workspace/from-outside")).status).toBe(404);

    const frame = (src) =>
      new Promise((onload) => document.body.append(Object.assign(document.createElement("iframe"), { src, onload })));
    await page.evaluate(frame, `${workspace.url}/`);
    await expect.poll(() => page.frames()[1]?.url()).toMatch(/^chrome-error:/);

    // A plain link from there still leads in.
    await page.evaluate((url) => location.assign(url), `${workspace.url}/`);
    await connection(page, "Live");
  });

  test("is asked to sign in again after signing out", async () => {
    await backToInspector();
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByRole("heading", { name: "You have signed out" }).waitFor();
    expect((await page.reload()).status()).toBe(401);
    await page.getByText(`dws open -w ${workspace.name}`).waitFor();
    await page.goto(await signInLink(workspace));
    await connection(page, "Live");
  });
});
