import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startServer, type TestServer, type TestWorkspace } from "../../../test/harness/server.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);

export const hasChromium = executablePath !== undefined;

export function launch(): Promise<Browser> {
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function signInLink(workspace: TestWorkspace): Promise<string> {
  return `${workspace.url}/#code=${(await workspace.json<{ code: string }>("/sign-in-codes", {})).code}`;
}

export const connection = (page: Page, state: string): Promise<void> =>
  page.getByRole("status").getByText(state).waitFor();

/** A signed-in page in a browser profile of its own. `faults` collects its errors and policy violations. */
export async function visit(browser: Browser, link: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 720 }, ...options });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  await page.goto(link);
  await connection(page, "Live");
  return { page, faults };
}

export const treeItem = (page: Page, name: string): Locator => page.getByRole("treeitem", { name, exact: true });
export const row = (page: Page, hasText: string): Locator =>
  page.getByRole("article").filter({ has: page.locator(".summary", { hasText }) });
export const showView = (page: Page, name: string): Promise<void> =>
  page.getByRole("navigation").getByRole("link", { name }).click();

/** One server and one browser for the enclosing suite. `open` gives a test a signed-in page, which must raise no fault. */
export function shareBrowser() {
  const shared = { server: undefined as unknown as TestServer, browser: undefined as unknown as Browser, open };
  beforeAll(async () => {
    if (hasChromium) [shared.server, shared.browser] = await Promise.all([startServer(), launch()]);
  });
  afterAll(() => Promise.all([shared.browser?.close(), shared.server?.stop()]));

  async function open(workspace = shared.server.workspace(), options: BrowserContextOptions = {}) {
    const { page, faults } = await visit(shared.browser, await signInLink(workspace), options);
    page.setDefaultTimeout(20_000);
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    const dialog = page.getByRole("dialog");
    const confirm = (name: string) => dialog.getByRole("button", { name, exact: true }).click();
    async function press(...keys: string[]): Promise<void> {
      for (const key of keys) await page.keyboard.press(key);
    }
    return { workspace, page, dialog, confirm, press };
  }
  return shared;
}

/** Calls a route as an actor, perhaps in a turn, and fails on an error status. */
export async function actAs(
  workspace: TestWorkspace,
  who: [actor: string, label?: string],
  route: string,
  body: unknown,
) {
  const headers = { "content-type": "application/json", "X-Actor": who[0], "X-Label": who[1] ?? "" };
  const response = await workspace.fetch(route, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
  return response.json();
}

/** The paths of a list of changes, or of the files of a diff. */
export const pathsIn = (where: Locator): Promise<string[]> => where.locator(".change .path").allTextContents();
