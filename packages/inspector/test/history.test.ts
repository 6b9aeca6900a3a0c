import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { actAs, hasChromium, pathsIn, row, shareBrowser, showView } from "./browser.ts";

describe.runIf(needs(hasChromium, "Chromium"))("history in the inspector, beside a second writer", () => {
  const { open } = shareBrowser();
  const undoIn = (where) => where.getByRole("button", { name: "Undo", exact: true });
  const exists = async (workspace, path) => (await workspace.fetch(`/stat/workspace/${path}`)).ok;

  test("a command's diff and its undo leave out what another wrote meanwhile", async () => {
    const { workspace, page, dialog, confirm } = await open();
    const running = workspace.exec("echo 1 > a; sleep .05; until [ -e c ]; do sleep .05; done; echo 2 > b");
    await expect.poll(() => exists(workspace, "a")).toBe(true);
    await workspace.write("c", "theirs");
    await running;
    const command = row(page, "echo 1");
    await undoIn(command).waitFor();
    await command.locator(".summary").click();
    await expect.poll(() => pathsIn(command)).toEqual(["a", "b"]);
    await undoIn(command).click();
    await expect.poll(() => pathsIn(dialog)).toEqual(["a", "b"]);
    await confirm("Undo");
    await command.getByText("undone").waitFor();
    expect([await exists(workspace, "a"), await workspace.read("c")]).toEqual([false, "theirs"]);
  });

  test("an undo that took nothing back says so, and can be tried again", async () => {
    const { workspace, page, dialog, confirm } = await open();
    await workspace.exec("echo mine > only");
    await workspace.write("only", "theirs");
    const command = row(page, "echo mine").last();
    await undoIn(command).click();
    await dialog.getByText("will be left as they are").waitFor();
    await confirm("Undo");
    await page.getByRole("dialog", { name: "Nothing was taken back" }).waitFor();
    await confirm("Close");
    await row(page, "Took nothing back from echo mine").waitFor();
    expect([await undoIn(command).count(), await command.locator(".tag").count()]).toEqual([1, 0]);
  });

  test("an undo can take its own lines from a file that another has edited since", async () => {
    const { workspace, page, dialog, confirm } = await open();
    await workspace.write("a", "1\n2\n3\n");
    await workspace.exec("sed -i s/1/mine/ a");
    await workspace.write("a", "mine\n2\ntheirs\n");
    await undoIn(row(page, "sed -i")).click();
    await dialog.getByLabel("Take back its lines").check();
    await expect.poll(() => pathsIn(dialog)).toEqual(["a"]);
    await confirm("Undo");
    await expect.poll(() => workspace.read("a")).toBe("1\n2\ntheirs\n");
  });

  test("a restore, or the undo of a turn, asks again if more has been written since it asked", async () => {
    const { workspace, page, dialog, confirm } = await open();
    await workspace.json("/snapshots", { name: "s" });
    await row(page, "Snapshot s").getByRole("button", { name: "Restore" }).click();
    await dialog.getByText("Nothing has changed since").waitFor();
    await workspace.write("new.txt", "theirs");
    await confirm("Restore");
    await expect.poll(() => pathsIn(dialog)).toEqual(["new.txt"]);
    expect(await workspace.read("new.txt")).toBe("theirs");
    await confirm("Restore");
    await row(page, "Restored the tree to s").waitFor();
    expect(await exists(workspace, "new.txt")).toBe(false);

    const step = (command) => actAs(workspace, ["agent", "turn-1"], "/exec", { command });
    await step("touch first");
    await page.getByRole("button", { name: "Undo turn" }).click();
    await expect.poll(() => pathsIn(dialog)).toEqual(["first"]);
    await step("touch second");
    await confirm("Undo");
    await expect.poll(() => pathsIn(dialog)).toEqual(["first", "second"]);
    expect(await exists(workspace, "first")).toBe(true);
  });

  test("after a commit to git, undo and restore show the edit first, and the rest on request", async () => {
    const { workspace, page, dialog, confirm } = await open();
    const commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm";
    await workspace.exec(`git init -q; echo 1 > main.txt; ${commit} one`);
    await workspace.json("/snapshots", { name: "s" });
    await workspace.exec(`echo 2 > main.txt; ${commit} two`);
    for (const button of [undoIn(row(page, "echo 2")), page.getByRole("button", { name: "Restore" })]) {
      await button.click();
      await expect.poll(() => pathsIn(dialog)).toEqual(["main.txt"]);
      await dialog.getByRole("button", { name: /Show \d+ changes in .git/ }).click();
      await expect.poll(() => pathsIn(dialog)).toContain(".git/index");
      await confirm("Cancel");
    }
  });

  test("a .gitignore cannot hide a change, and only puts it last", async () => {
    const { workspace, page } = await open();
    await workspace.write("main.txt", "precious\n");
    await workspace.exec("echo '*' > .gitignore; rm main.txt");
    await row(page, "rm main.txt").locator(".summary").click();
    await page.locator(".line.deleted", { hasText: "precious" }).waitFor();
    await workspace.exec("echo build > .gitignore; mkdir build; echo 1 > build/out; echo 1 > src");
    await row(page, "mkdir build").locator(".summary").click();
    await expect.poll(() => pathsIn(row(page, "mkdir build"))).toEqual([".gitignore", "src", "build/out"]);
  });

  test("a tool's write and edit over MCP each have a diff and Undo, and dws diff shows them", async () => {
    const { workspace, page, confirm } = await open();
    async function tool(name, input) {
      const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } });
      expect(await (await workspace.fetch("/mcp", { method: "POST", headers, body })).text()).toContain("undo");
    }
    await tool("write", { path: "a.txt", content: "one\n" });
    await tool("edit", { path: "a.txt", oldText: "one", newText: "two" });
    expect((await workspace.dws(["diff", "--patch"])).stdout).toContain("-one\n+two\n");
    await row(page, "Called write").locator(".summary").click();
    await row(page, "Called write").locator(".line.added", { hasText: "one" }).waitFor();
    expect(await page.getByRole("article").count()).toBe(2);
    await undoIn(row(page, "Called edit")).click();
    await confirm("Undo");
    await expect.poll(() => workspace.read("a.txt")).toBe("one\n");
  });

  test("the restore of one path names it", async () => {
    const { workspace, page } = await open();
    await workspace.write("a", "1");
    await workspace.json("/snapshots", { name: "s" });
    await workspace.write("a", "2");
    await workspace.json("/restore", { to: "s", path: "a" });
    await expect.poll(() => page.locator(".title").allTextContents()).toContain("Restored a to s");
  });

  test("two agents' turns stay apart, and one is reviewed and taken back by file, by keyboard alone", async () => {
    const { workspace, page, dialog, press } = await open();
    await workspace.write("old/app.ts", "const kept = 0;\nconst total = 1;\n");
    const step = (who, command) => actAs(workspace, [who, `${who}/1`], "/exec", { command });
    await step("ada", "mv old new");
    await step("bob", "echo bob > bob.txt");
    await step("ada", "sed -i s/1/2/ new/app.ts; echo draft > notes.md");
    const turn = page.getByRole("region", { name: "Turn ada/1" });
    await expect.poll(() => turn.getByRole("article").count()).toBe(2);

    await press("r");
    await page.getByRole("link", { name: "ada/1" }).waitFor();
    await press("j", "Enter");
    const review = page.locator(".review");
    await expect.poll(() => pathsIn(review)).toEqual(["old → ", "new/", "new/app.ts", "notes.md"]);
    await review.locator(".line.added .keyword", { hasText: "const" }).waitFor();
    expect(await review.locator("mark").allTextContents()).toEqual(["1", "2"]);
    await press("v");
    await expect
      .poll(() => review.locator(".pair").allTextContents())
      .toContain("const total = 1;\nconst total = 2;\n");

    await press("j", "j", "j", "u");
    await expect.poll(() => pathsIn(dialog)).toEqual(["notes.md"]);
    await press("Tab", "Enter");
    await review.getByText("Taken back", { exact: true }).waitFor();
    expect([await exists(workspace, "notes.md"), await exists(workspace, "new/app.ts")]).toEqual([false, true]);
    await showView(page, "Timeline");
    await turn.getByText("partly taken back").waitFor();
  });
});
