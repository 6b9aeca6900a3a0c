/** Bundles the inspector into one HTML document and a few scripts, and supplies them as text for the workspace to serve. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import { build } from "esbuild";
import { root } from "./root.mjs";

const MODULE = /workspace[\\/]src[\\/]inspector[\\/]page-source\.ts$/;
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2f62d9"/><path d="M4 5h8M6.5 8H12M6.5 11H12" stroke="#fff" stroke-width="1.5" stroke-linecap="round"/></svg>`;

/** @param {string} text */
const hashSource = (text) => `sha256-${createHash("sha256").update(text).digest("base64")}`;

/** What the page loads on first use, by name. Each is one module that imports nothing. */
const PARTS = {
  code: { entryPoints: ["packages/inspector/src/parts/code.ts"] },
  terminal: {
    entryPoints: ["packages/inspector/src/parts/terminal.ts"],
    inject: ["packages/inspector/src/parts/styled-document.ts"],
  },
};

/** @satisfies {import("esbuild").BuildOptions} */
const OPTIONS = {
  absWorkingDir: root,
  outdir: "page",
  bundle: true,
  write: false,
  metafile: true,
  minify: true,
  format: "esm",
  target: ["es2023", "chrome123", "firefox125", "safari17.5"],
  logLevel: "silent",
};

/** @param {[name: string, options: import("esbuild").BuildOptions]} part */
async function bundlePart([name, options]) {
  const { outputFiles, metafile } = await build({ ...options, ...OPTIONS, loader: { ".css": "text" } });
  const text = outputFiles[0]?.text ?? "";
  const file = `${name}-${createHash("sha256").update(text).digest("hex").slice(0, 12)}.js`;
  return { name, file, hash: hashSource(text), text, inputs: Object.keys(metafile.inputs) };
}

/** @returns {Promise<import("../../packages/workspace/src/inspector/page-source.ts").PageSource & { inputs: string[] }>} */
export async function bundlePage() {
  const built = await Promise.all(Object.entries(PARTS).map(bundlePart));
  const parts = built.map(({ inputs: _inputs, ...part }) => part);
  const { outputFiles, metafile } = await build({
    ...OPTIONS,
    entryPoints: ["packages/inspector/src/page/main.tsx"],
    define: {
      PART_FILES: JSON.stringify(Object.fromEntries(parts.map(({ name, file, hash }) => [name, { file, hash }]))),
    },
  });
  // esbuild escapes "</script" and "</style", so both can stand inline.
  const [script = "", style = ""] = [".js", ".css"].map((end) => outputFiles.find((f) => f.path.endsWith(end))?.text);
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Durable Workspace</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
<body>
<noscript>The inspector needs JavaScript.</noscript>
<script type="module">${script}</script>
`;
  const inputs = [...Object.keys(metafile.inputs), ...built.flatMap((part) => part.inputs)].map((input) =>
    join(root, input),
  );
  return { html, scriptHash: hashSource(script), styleHash: hashSource(style), parts, inputs };
}

/** @returns {import("esbuild").Plugin} */
export function pageSourcePlugin() {
  return {
    name: "page-source",
    setup(plugin) {
      plugin.onLoad({ filter: MODULE }, async () => {
        const { inputs: _inputs, ...page } = await bundlePage();
        return { contents: `export const pageSource = ${JSON.stringify(page)};` };
      });
    },
  };
}
