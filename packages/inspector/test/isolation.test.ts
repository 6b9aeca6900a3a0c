import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { startServer } from "../../../test/harness/server.ts";
import { connection, hasChromium, launch, row, signInLink, treeItem, visit } from "./browser.ts";

describe.runIf(needs(hasChromium, "Chromium"))("a signed-in browser", () => {
  let server, browser, workspace, link, page, faults;
  beforeAll(async () => {
    [server, browser] = await Promise.all([startServer(), launch()]);
    workspace = server.workspace();
    link = await signInLink(workspace);
    ({ page, faults } = await visit(browser, link));
  });
  afterAll(() => Promise.all([browser?.close(), server?.stop()]));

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
