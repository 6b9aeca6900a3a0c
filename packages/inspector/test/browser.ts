import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import type { TestWorkspace } from "../../../test/harness/server.ts";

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
