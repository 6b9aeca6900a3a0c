/** @returns {import("esbuild").Plugin} */
export function pageSourcePlugin() {
  return { name: "page-source", setup() {} };
}
