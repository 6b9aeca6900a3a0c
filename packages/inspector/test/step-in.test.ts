import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { NO_HOME, startDaemon } from "../../../test/harness/daemon.ts";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { startProxy } from "../../../test/harness/proxy.ts";
import { hasChromium, row, shareBrowser, showView, signInLink, treeItem } from "./browser.ts";

describe.runIf(needs(hasChromium, "Chromium"))("stepping in from the inspector", () => {
  const shared = shareBrowser();
  const { open } = shared;
  async function edit(page, name) {
    await treeItem(page, name).click();
    await page.getByRole("button", { name: "Edit", exact: true }).click();
    await page.locator(".cm-focused").waitFor();
  }
  const saved = (page) => page.getByText(/· saved$/).waitFor();

  test("the first load is at most 150 KB gzipped, and a part that fails to load is tried again", async () => {
    const { workspace, page } = await open();
    const html = await (await workspace.fetch("/")).text();
    expect(gzipSync(html).length).toBeLessThan(150_000);
    const loaded = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
    expect(loaded.filter((url) => url.includes("/page/"))).toEqual([]);

    await page.route("**/page/*", (route) => route.fulfill({ status: 503 }), { times: 1 });
    await workspace.write("a.py", "import os\n");
    await treeItem(page, "a.py").click();
    await page.locator(".source .keyword", { hasText: "import" }).waitFor();
  });

  test("a save from a second tab is never overwritten, and both edits can be combined", async () => {
    const { workspace, page, press } = await open();
    await workspace.write("a.txt", "one\ntwo\nthree");
    const other = await open(workspace);
    await Promise.all([edit(page, "a.txt"), edit(other.page, "a.txt")]);
    await other.press("Control+End", "!", "Control+s");
    await expect.poll(() => workspace.read("a.txt")).toBe("one\ntwo\nthree!");

    // Keys that switch views elsewhere are text here, and the draft outlasts a visit to another view.
    await press("2");
    await showView(page, "Storage");
    await treeItem(page, "a.txt").click();
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByText("Not saved: someone else changed this file").waitFor();
    expect(await workspace.read("a.txt")).toBe("one\ntwo\nthree!");
    await page.getByRole("button", { name: "Combine both" }).click();
    await page.getByRole("button", { name: "Save" }).click();
    await saved(page);
    expect(await workspace.read("a.txt")).toBe("2one\ntwo\nthree!");

    await showView(page, "Timeline");
    await row(page, "Changed a.txt").first().getByRole("button", { name: "Undo" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Undo" }).click();
    await expect.poll(() => workspace.read("a.txt")).toBe("one\ntwo\nthree!");
  });

  test("typing over selected coloured text replaces it, and breaks no rule of the page's policy", async () => {
    const { workspace, page, press } = await open();
    await workspace.write("a.md", "# one\n# two\n# three");
    await edit(page, "a.md");
    await page.locator(".cm-line span").first().waitFor();
    await press("Shift+End", "x", "y", "ArrowRight", "Shift+End");
    // An input method, as for Japanese or a dead key.
    const devTools = await page.context().newCDPSession(page);
    await devTools.send("Input.imeSetComposition", { text: "に", selectionStart: 1, selectionEnd: 1 });
    await page.keyboard.insertText("日");
    await press("Control+s");
    await expect.poll(() => workspace.read("a.md")).toBe("xy\n日\n# three");

    await press("Control+End", "Shift+Home", "z", "Control+z", "Control+End", "!", "Control+s");
    await expect.poll(() => workspace.read("a.md")).toBe("xy\n日\n# three!");
  });

  test("a save that is asked for while another is on its way follows it", async () => {
    const { workspace, page, press } = await open();
    await workspace.write("a.txt", "");
    await edit(page, "a.txt");
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route(/\/file\/.*exec=/, (route) => released.then(() => route.continue()));
    await press("a", "Control+s", "b", "Control+s");
    release();
    await expect.poll(() => workspace.read("a.txt")).toBe("ab");
  });

  test("a save keeps the encoding, the BOM, the line ends and any damaged byte", async () => {
    const { workspace, page, press } = await open();
    const files = {
      "wide.txt": (added) => Buffer.from(`\ufeffé\r\nb${added.replace("\n", "\r\n")}`, "utf16le"),
      "latin.txt": (added) => Buffer.from(`caf\xe9\r\nmixed\nends\rb${added}`, "latin1"),
      "damaged.txt": (added) => Buffer.concat([Buffer.from("déjà\n"), Buffer.of(0xff), Buffer.from(`b${added}`)]),
    };
    for (const [name, bytes] of Object.entries(files)) {
      await workspace.write(name, bytes(""));
      await edit(page, name);
      await press("Control+End", "x", "Enter", "y", "Control+s");
      await expect.poll(() => workspace.bytes(name)).toEqual(bytes("x\ny"));
    }
    await treeItem(page, "latin.txt").click();
    await page.locator(".cm-focused", { hasText: "mixed" }).waitFor();
    await page.keyboard.insertText("日");
    await press("Control+s");
    await page.getByText("this file is in windows-1252, which has no “日”").waitFor();
  });

  test.runIf(needs(hasFuse, "FUSE"))(
    "a terminal outlasts a cut link and a reload, and its work can be undone",
    async () => {
      const { workspace, page, press, confirm } = await open();
      const [daemon, proxy] = await Promise.all([
        startDaemon(workspace, { backend: "box", env: NO_HOME }),
        startProxy(shared.server),
      ]);
      onTestFinished(() => daemon.stop().then(() => proxy.stop()));
      await page.goto((await signInLink(workspace)).replace(shared.server.url, proxy.url));
      await showView(page, "Terminal");
      await page.getByLabel("Machine").selectOption("worker");
      await page.getByRole("button", { name: "Open a terminal" }).click();
      await page.getByRole("alert").getByText("has no terminals").waitFor();
      await page.getByLabel("Machine").selectOption("box");
      await page.getByRole("button", { name: "Open a terminal" }).click();
      await page.locator(".xterm.focus").waitFor();
      const screen = page.locator(".xterm-rows");
      async function enter(line) {
        await page.keyboard.insertText(line);
        await press("Enter");
      }

      // A true colour is a style attribute, and the second code asks the terminal where its cursor is.
      await enter("printf '\\e[38;2;1;2;3m%s\\e[0m\\e[6n' $((40 + 2)); read -sd R; echo é > typed");
      await screen.getByText("42", { exact: true }).waitFor();
      // xterm.js replaces a row's elements each time that it draws, so one is found and read in a single turn.
      const colour = screen.evaluate(
        (rows) => getComputedStyle([...rows.querySelectorAll("span")].find((it) => it.textContent === "42")).color,
      );
      expect(await colour).toBe("rgb(1, 2, 3)");
      await treeItem(page, "typed").waitFor();
      proxy.partition();
      await page.getByText("Connecting…").waitFor();
      await enter("echo once >> typed; echo size $(tput cols)");
      proxy.restore();
      await screen.getByText(/size 1\d\d/).waitFor();

      // Text that comes before the old output is shown again must not be taken for an answer to that output.
      const dials = { refused: 0, allowed: false };
      await page.routeWebSocket(/\/terminal\?/, (socket) => {
        if (dials.allowed) return socket.connectToServer();
        dials.refused++;
        return socket.close();
      });
      await page.reload();
      await expect.poll(() => dials.refused).toBeGreaterThan(0);
      await enter("exit 3");
      dials.allowed = true;
      await screen.getByText(/size 1\d\d/).waitFor();
      await page.getByText("Ended with exit code 3").waitFor();
      expect(await workspace.read("typed")).toBe("é\nonce\n");
      await press("Control+Backquote", "1");
      await row(page, "bash -i").getByRole("button", { name: "Undo" }).click();
      await confirm("Undo");
      await treeItem(page, "typed").waitFor({ state: "detached" });
    },
  );

  test("an upload asks before it replaces a file, and a folder downloads as tar reads it", async () => {
    const { workspace, page, dialog, confirm } = await open();
    await workspace.write("docs/old.txt", "theirs");
    await treeItem(page, "docs").click();
    await treeItem(page, "old.txt").waitFor();
    await page.getByRole("button", { name: "Upload" }).click();
    const file = (name, buffer) => ({ name, mimeType: "application/octet-stream", buffer });
    const binary = Buffer.of(0, 255, 13, 10);
    await dialog.getByLabel("Files").setInputFiles([file("old.txt", Buffer.from("mine")), file("n #1%.bin", binary)]);
    await confirm("Upload");
    await dialog.getByText("These exist already").waitFor();
    expect([await workspace.read("docs/old.txt"), await workspace.bytes("docs/n #1%.bin")]).toEqual(["theirs", binary]);
    await confirm("Replace");
    await dialog.waitFor({ state: "detached" });

    await page.getByRole("button", { name: "Download a folder" }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), confirm("Download")]);
    const input = await readFile(await download.path());
    expect(execFileSync("tar", ["-xzO", "--wildcards", "*old.txt"], { input }).toString()).toBe("mine");
  });

  test("search finds text and names, leads to the line, and says why a pattern is refused", async () => {
    const { workspace, page, press } = await open();
    await workspace.write("src/[id].Page.ts", `${"filler\n".repeat(2000)}a Needle(\n`);
    await workspace.write("node_modules/x/index.js", "needle(");
    await page.route("**/calls", (route) => route.fulfill({ status: 502 }), { times: 1 });
    await press("s");
    await page.locator("#query:focus").fill("needle(");
    await press("Enter");
    await page.getByText("1 match").waitFor();
    await page.getByRole("link", { name: "a Needle(" }).click();
    const inView = (element) => element.getBoundingClientRect().top < innerHeight;
    await expect.poll(() => page.locator('.wanted[data-line="2001"]').evaluate(inView)).toBe(true);

    await showView(page, "Search");
    await page.getByLabel("Kind of search").selectOption("pattern");
    await page.locator("#query").press("Enter");
    await page.getByRole("alert").getByText("missing closing )").waitFor();
    await page.getByLabel("Kind of search").selectOption("names");
    await page.locator("#query").fill("[id].page");
    await press("Enter");
    await page.getByRole("link", { name: "src/[id].Page.ts" }).waitFor();
  });
});
