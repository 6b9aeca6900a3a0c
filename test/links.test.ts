/** Every link in a Markdown file, and every page that a source file names, leads somewhere. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { GFM, parser } from "@lezer/markdown";
import { expect, test } from "vitest";
import { root } from "../script/build/root.mjs";

const exists = (path: string) => existsSync(join(root, path));
const read = (path: string) => readFileSync(join(root, path), "utf8");
const MADE = /^(node_modules|dist|\.git|\.dws|\.wrangler)$|\.(tgz|tsbuildinfo)$/;
const filesIn = (folder: string): string[] =>
  readdirSync(join(root, folder), { withFileTypes: true })
    .filter((entry) => !MADE.test(entry.name) && !entry.isSymbolicLink())
    .flatMap((entry) => (entry.isDirectory() ? filesIn(join(folder, entry.name)) : [join(folder, entry.name)]));
const files = filesIn(".");
const markdown = parser.configure(GFM);

/** A page's links, and the anchors that GitHub gives its headings. */
function outline(text: string) {
  const [links, anchors] = [[], new Set<string>()];
  markdown.parse(text).iterate({
    enter({ name, from, to }) {
      const source = text.slice(from, to);
      if (name === "URL" && !/^[a-z]+:|^www\.|@/.test(source)) links.push(source);
      if (!name.startsWith("ATXHeading")) return;
      const words = source.replace(/^#+ */, "").replace(/\]\(.*?\)/g, "");
      const slug = words
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-");
      let anchor = slug;
      for (let n = 1; anchors.has(anchor); n++) anchor = `${slug}-${n}`;
      anchors.add(anchor);
    },
  });
  return { links, anchors };
}

const pages = new Map(files.filter((path) => path.endsWith(".md")).map((path) => [path, outline(read(path))]));

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = decodeURIComponent(link).split("#");
  const target = path === "" ? page : normalize(join(dirname(page), path));
  return !target.startsWith("..") && exists(target) && (!anchor || pages.get(target)?.anchors.has(anchor) === true);
}

test("a link to a missing page or heading is found, and one in code is not a link", () => {
  const { links } = outline("| a |\n| - |\n| [b](#docs) ![c](gone.png) |\n\n[d\ne](LICENSE) [f](#gone) `[g](code)`");
  expect(links.filter((link) => !leadsSomewhere("README.md", link))).toEqual(["gone.png", "#gone"]);
  expect(links).toHaveLength(4);
});

test("no link or anchor in a Markdown file is broken", () => {
  const broken = [...pages].flatMap(([page, { links }]) =>
    links.filter((link) => !leadsSomewhere(page, link)).map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("every page of the docs that a file names by its path exists", () => {
  const names = new Set(files.filter((path) => path.startsWith("docs/")).map((path) => path.split("/").at(-1)));
  // Tests make up files in a folder called docs, and one reads the pages of the release.
  const isOurs = (file: string, path: string) =>
    !/(^|\/)test\//.test(file) || (file !== "test/slow/release.slow.ts" && names.has(path.split("/").at(-1)));
  const missing = files.flatMap((file) =>
    (read(file).match(/(?<![\w-]|\w\/)docs\/[\w/-]+\.(md|png)\b/g) ?? [])
      .filter((path) => isOurs(file, path) && !exists(path))
      .map((path) => `${file}: ${path}`),
  );
  expect(missing).toEqual([]);
});

test("the README links to every page of the docs", () => {
  const { links } = pages.get("README.md");
  expect([...pages.keys()].filter((page) => page.startsWith("docs/") && !links.includes(page))).toEqual([]);
});
