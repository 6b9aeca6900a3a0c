import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { actAs, hasChromium, row, shareBrowser, showView, treeItem } from "../../packages/inspector/test/browser.ts";
import { needs } from "../harness/needs.ts";

describe.runIf(needs(hasChromium, "Chromium"))("the inspector, with awkward links, writers and files", () => {
  const { open } = shareBrowser();
  async function run(page, command) {
    await page.getByLabel("Command").fill(command);
    await page.getByLabel("Command").press("Enter");
  }

  test("Stop works while six commands show their output", async () => {
    const { workspace, page } = await open();
    for (let n = 1; n <= 6; n++) {
      await run(page, `echo started ${n}; sleep 600`);
      await page.locator(".output", { hasText: `started ${n}` }).waitFor();
    }
    for (let n = 1; n <= 6; n++) await row(page, `echo started ${n}`).getByRole("button", { name: "Stop" }).click();
    await expect.poll(async () => (await workspace.json("/exec")).execs).toEqual([]);
  });

  test("a command whose reply was lost runs once, though Enter is pressed again", async () => {
    const { workspace, page } = await open();
    await page.route("**/exec", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await run(page, "echo x >> count");
    await page.getByText("it will not run twice").waitFor();
    await page.getByLabel("Command").press("Enter");
    await expect.poll(() => page.getByLabel("Command").inputValue()).toBe("");
    expect((await workspace.json("/exec?all=true")).execs).toHaveLength(1);
    // Once it is confirmed, the same text is a new command.
    await run(page, "echo x >> count");
    await expect.poll(() => workspace.read("count")).toBe("x\nx\n");
  });

  test("what a proxy's 502 or 503 interrupts stays in view, and catches up by itself", async () => {
    const { workspace, page } = await open();
    await workspace.write("a.txt", "first");
    await treeItem(page, "a.txt").click();
    await page.locator(".source").getByText("first").waitFor();
    const bodies = ["null", "<h1>Bad gateway", '{"error":"down"}', '{"error":{"code":"X","message":"down"}}'];
    let refused = 0;
    await page.route(/\/(stat|file)\//, (route) =>
      route.fulfill({ status: 502 + (refused % 2), contentType: "application/json", body: bodies[refused++ % 4] }),
    );
    await workspace.write("a.txt", "second");
    await workspace.write("b.txt", "");
    await expect.poll(() => refused).toBeGreaterThanOrEqual(4);
    expect(await page.locator(".source").textContent()).toBe("first\n");
    expect(await page.locator(".failure").count()).toBe(0);
    await page.unrouteAll();
    await page.locator(".source").getByText("second").waitFor();
    await treeItem(page, "b.txt").waitFor();
  });

  test("a title that was opened and not changed is not written back over someone else's", async () => {
    const { workspace, page } = await open();
    const setTitle = (title) => workspace.fetch("/title", { method: "PUT", body: JSON.stringify({ title }) });
    await setTitle("old");
    await page.getByRole("button", { name: "old", exact: true }).click();
    await setTitle("theirs");
    await expect.poll(() => page.title()).toContain("theirs");
    await page.getByLabel("Command").click();
    await page.getByTitle("Edit the title").waitFor();
    expect((await workspace.json("/projections/title")).value).toBe("theirs");
  });

  test("Storage shows the size after a collection", async () => {
    const { workspace, page } = await open();
    await workspace.write("big", randomBytes(3 * 1024 * 1024));
    await workspace.remove("big");
    await showView(page, "Storage");
    const size = page.locator("dt:text('Database') + dd");
    await expect.poll(() => size.textContent()).toMatch(/^3[.\d]* MiB/);
    await workspace.json("/gc", { graceMs: 0, keepCheckpoints: 1 });
    await expect.poll(() => size.textContent()).toMatch(/KiB/);
  });

  test("an append to one of two hard links changes both sizes", async () => {
    const { workspace, page } = await open();
    await workspace.exec("mkdir d; echo 1 > a; ln a d/b");
    await treeItem(page, "d").click();
    const sizes = () => page.locator(".tree .size").allTextContents();
    await expect.poll(sizes).toEqual(["2 B", "2 B"]);
    await workspace.exec("echo 2 >> a");
    await expect.poll(sizes).toEqual(["4 B", "4 B"]);
  });

  test("the viewer says how it read a file, lets the reader choose, and cuts between characters", async () => {
    const { workspace, page } = await open();
    await workspace.write("bad.txt", Buffer.concat([Buffer.from("déjà vu "), Buffer.of(0xff)]));
    await treeItem(page, "bad.txt").click();
    await page.getByRole("note").getByText("Read as UTF-8. Some bytes are not valid").waitFor();
    expect(await page.locator(".source").textContent()).toBe("déjà vu \ufffd\n");
    await page.getByLabel("Encoding").selectOption("windows-1252");
    await page.locator(".source").getByText("dÃ©jÃ").waitFor();

    // After the BOM, 512 KiB end in the middle of an emoji.
    const wide = `\ufeff${"a\n".repeat(2)}${"x".repeat(256 * 1024 - 8)}\ny😀`;
    await workspace.write("wide.txt", Buffer.from(wide, "utf16le"));
    await treeItem(page, "wide.txt").click();
    await page.getByText("These are the first 512 KiB").waitFor();
    expect(await page.locator(".source code").last().textContent()).toBe("y\n");

    await workspace.exec("cat > long.txt", { stdin: `${"x".repeat(1999)}😀 end\n` });
    await showView(page, "Timeline");
    await row(page, "cat > long.txt").locator(".summary").click();
    const line = page.locator(".line.added code");
    expect(await line.textContent()).toBe(`${"x".repeat(1999)}… 6 more characters\n`);
    await line.getByRole("button").click();
    await line.getByText("😀 end").waitFor();
  });

  test("at 390 px nothing is cut off, however long its name", async () => {
    const { workspace, page } = await open(undefined, { viewport: { width: 390, height: 800 } });
    const long = `a-folder-with-${"a-very-".repeat(8)}long-name`;
    const command = `mkdir ${long}; echo hello > ${long}/file.txt`;
    await actAs(workspace, [`agent-${long}`, `turn-${long}`], "/exec", { command });
    await workspace.json("/snapshots", { name: long });
    await row(page, "echo hello").locator(".summary").click();
    await page.locator(".line.added").waitFor();
    await treeItem(page, long).click();
    await page.locator(".whole-name", { hasText: long }).waitFor();
    const clipped = await page.evaluate(() =>
      [...document.querySelectorAll("body *:not(.tree *, svg *, textarea, option)")]
        .filter(
          (element) => element.getBoundingClientRect().right > 390 || element.scrollWidth > element.clientWidth + 1,
        )
        .map((element) => element.outerHTML.slice(0, 80)),
    );
    expect(clipped).toEqual([]);
  });
});
