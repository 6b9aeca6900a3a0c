/** examples/pull-request from a fresh clone, with its one command, and a reviewer in Chromium. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hasChromium, launch, row, showView, visit } from "../../packages/inspector/test/browser.ts";
import { root } from "../../script/build/root.mjs";
import { bash } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { prebuiltSqlite } from "../harness/prebuilt-sqlite.ts";
import { runExample } from "../pull-request-run.ts";

test.runIf(needs(hasChromium, "Chromium"))(
  "a reviewer settles a conflict, and git shows both agents' work",
  async () => {
    const folder = mkdtempSync(join(tmpdir(), "dws-clone-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    await bash(`git clone -q "${root}" clone`, folder);
    const env = { ...(await prebuiltSqlite(folder)), npm_config_prefer_offline: "true" };
    const { child, opened, stop } = runExample("npm", ["run", "example"], { cwd: join(folder, "clone"), env });
    onTestFinished(stop);
    const [, repository] = await child.printed(/The repository is (.*)\n/);
    const { link, pull, branch } = await opened();

    const browser = await launch();
    onTestFinished(() => browser.close());
    const { page, faults } = await visit(browser, link);
    page.setDefaultTimeout(60_000);
    async function review(agent: number, added: string) {
      await showView(page, "Review");
      await page.getByRole("link", { name: `${pull}.agent-${agent}` }).click();
      await page.locator(".line.added", { hasText: `export const ${added}` }).waitFor();
    }
    async function merge(pushes: number) {
      await page.getByRole("button", { name: "Merge", exact: true }).click();
      await page.getByRole("dialog").getByRole("button", { name: "Merge", exact: true }).click();
      await page.getByText("Nothing to merge").waitFor();
      await page.getByRole("heading").getByRole("link", { name: "Review" }).click();
      await showView(page, "Timeline");
      await child.printed(new RegExp(`(^push-\\d+: [^]*?){${pushes}}\n`, "m"));
      await row(page, "pushed")
        .nth(pushes - 1)
        .waitFor();
    }

    await review(1, "slug");
    await merge(1);
    await review(2, "initials");
    await page.getByText("1 conflict to settle").waitFor();
    await page.getByLabel("Settle README.md").selectOption("hand");
    const readme = "# Text tools\n\nIt has count, slug and initials.\n";
    await page.locator(".cm-content").press("ControlOrMeta+a");
    await page.keyboard.type(readme);
    await merge(2);
    expect(faults).toEqual([]);

    await bash(`git clone -q -b ${branch} "${repository}" pushed`, folder);
    const pushed = join(folder, "pushed");
    expect(await bash("cat README.md; ls src", pushed)).toBe(`${readme}count.js\ninitials.js\nslug.js\n`);
    expect(await bash("npm ci && node --test --test-reporter=tap", pushed)).toMatch(/# pass 3\n# fail 0/);
  },
);
