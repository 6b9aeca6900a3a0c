import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasChromium, pathsIn, row, shareBrowser, showView } from "./browser.ts";

describe.runIf(needs(hasChromium, "Chromium"))("the review of a fork", () => {
  const shared = shareBrowser();
  const exists = async (workspace, path) => (await workspace.fetch(`/stat/workspace/${path}`)).ok;

  /** A parent with these files, its fork, and a page on the list of forks. */
  async function forked(files) {
    const opened = await shared.open();
    const { workspace, page } = opened;
    for (const [path, content] of Object.entries(files)) await workspace.write(path, content);
    const fork = shared.server.workspace(`${workspace.name}-fork`);
    await workspace.json("/fork", { name: fork.name });
    await opened.press("r");
    await page.getByRole("link", { name: fork.name }).waitFor();
    return { ...opened, fork };
  }

  test("by keyboard alone: settles a conflict by line, leaves a file out, merges, and brings the rest later", async () => {
    const text = (first, middle, last) => `\ufeff${first}\r\n\r\n=======\r\n${middle}\r\n\r\n\r\n${last}`;
    const { workspace, fork, page, dialog, press } = await forked({ "a.md": text("one", "two", "three") });
    await workspace.write("a.md", text("ours 1", "two", "ours 3"));
    await fork.write("a.md", text("theirs 1", "theirs 2", "theirs 3"));
    await fork.write("src/keep.ts", "export const keep = 1;\n");
    await fork.write("src/later.ts", "");
    await press("j", "Enter");
    await page.getByText("1 conflict to settle").waitFor();
    await page.locator(".line.added .keyword", { hasText: "export" }).waitFor();
    // A conflict does not hide what else the fork did to that file.
    await page.locator(".conflict .line.added", { hasText: "theirs 2" }).waitFor();
    await press("m");
    expect(await dialog.count()).toBe(0);

    await press("j", "Tab", "Tab", "Space", "Tab", "ArrowDown");
    await press("j", "j", "x");
    await page.getByRole("button", { name: "Merge 2 of 3" }).and(page.locator('[aria-disabled="false"]')).waitFor();
    await press("m");
    await dialog.getByText("src/later.ts").waitFor();
    await press("Tab", "Enter");
    await page.getByText(/^Merged \d changes/).waitFor();
    expect(await workspace.read("a.md")).toBe(text("ours 1", "theirs 2", "theirs 3"));
    expect([await exists(workspace, "src/keep.ts"), await exists(workspace, "src/later.ts")]).toEqual([true, false]);

    await expect.poll(() => pathsIn(page.locator(".review"))).toEqual(["src/later.ts"]);
    await press("m");
    await dialog.waitFor();
    await press("Tab", "Enter");
    await page.getByText("Nothing to merge").waitFor();
    expect(await exists(workspace, "src/later.ts")).toBe(true);
  });

  test("merges nothing that the reviewer has not seen, and a merge can be taken back by file", async () => {
    const { workspace, fork, page, dialog, confirm } = await forked({ "a.txt": "base\n", "gone.txt": "base\n" });
    await Promise.all([workspace.write("a.txt", "ours\n"), workspace.remove("gone.txt")]);
    await Promise.all([fork.write("a.txt", "theirs\n"), fork.write("gone.txt", "improved\n")]);
    await page.getByRole("link", { name: fork.name }).click();
    await page.locator(".line.added", { hasText: "improved" }).waitFor();
    await page.getByLabel("Settle gone.txt").selectOption("theirs");
    await page.getByLabel("Settle a.txt").selectOption("hand");
    await page.locator(".cm-content").fill("by hand\n");
    async function merge() {
      await page.getByRole("button", { name: "Merge", exact: true }).click();
      await confirm("Merge");
    }

    await fork.write("unseen.txt", "");
    await merge();
    await page.getByText(`Nothing was merged, since “${fork.name}” changed`).waitFor();
    await page.getByRole("checkbox", { name: "Accept unseen.txt" }).waitFor();
    await workspace.write("a.txt", "ours\n\n\nand more\n");
    await merge();
    await page.getByText("Nothing was merged, since this workspace changed").waitFor();
    expect([await workspace.read("a.txt"), await exists(workspace, "unseen.txt")]).toEqual([
      "ours\n\n\nand more\n",
      false,
    ]);

    await page.locator(".hunk-choice", { hasText: "and more" }).getByLabel("Keep both").check();
    await workspace.write("elsewhere.txt", "");
    await merge();
    await page.getByText("Nothing to merge").waitFor();
    expect([await workspace.read("a.txt"), await workspace.read("gone.txt")]).toEqual([
      "ours\n\n\nand more\ntheirs\n",
      "improved\n",
    ]);

    await showView(page, "Timeline");
    await row(page, `Merged ${fork.name}`).locator(".summary").click();
    await page.getByRole("button", { name: "Take back unseen.txt" }).click();
    await confirm("Undo");
    await dialog.waitFor({ state: "detached" });
    expect([await exists(workspace, "unseen.txt"), await exists(workspace, "gone.txt")]).toEqual([false, true]);
  });
});
