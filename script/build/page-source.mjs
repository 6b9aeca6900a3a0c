/** Bundles the inspector into one HTML document, and supplies it as text for the workspace to serve. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import { build } from "esbuild";
import { root } from "./root.mjs";

const MODULE = /workspace[\\/]src[\\/]inspector[\\/]page-source\.ts$/;
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2f62d9"/><path d="M4 5h8M6.5 8H12M6.5 11H12" stroke="#fff" stroke-width="1.5" stroke-linecap="round"/></svg>`;

/** @param {string} text */
const hashSource = (text) => `sha256-${createHash("sha256").update(text).digest("base64")}`;

/** @returns {Promise<{ html: string, scriptHash: string, styleHash: string, inputs: string[] }>} */
export async function bundlePage() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["packages/inspector/src/page/main.tsx"],
    outdir: "page",
    bundle: true,
    write: false,
    metafile: true,
    minify: true,
    format: "esm",
    target: ["es2023", "chrome123", "firefox120", "safari17.5"],
    logLevel: "silent",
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
  const inputs = Object.keys(metafile.inputs).map((input) => join(root, input));
  return { html, scriptHash: hashSource(script), styleHash: hashSource(style), inputs };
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
