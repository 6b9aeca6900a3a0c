import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const C_LIBRARY = "Emscripten's runtime (MIT, the Emscripten authors) and musl (MIT, Rich Felker and others)";

/** What is compiled into a package's WebAssembly, where its own licence file does not say. @type {Record<string, string>} */
const COMPILED_IN = {
  "jq-wasm": `jq (MIT, Stephen Dolan and others), with decNumber (ICU licence, IBM) and dtoa (Lucent's licence, David M. Gay);
Oniguruma (BSD-2-Clause, K. Kosako); ${C_LIBRARY}.
The terms are in https://github.com/jqlang/jq/blob/master/COPYING and https://github.com/kkos/oniguruma/blob/master/COPYING`,
  "@jitl/quickjs-wasmfile-release-sync": C_LIBRARY,
};

/** @param {string} folder */
function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[sc]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8").trim());
  if (name in COMPILED_IN) texts.push(`Its WebAssembly also holds ${COMPILED_IN[name]}`);
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/**
 * The licences of the packages whose code the bundles carry.
 * @param {string[]} inputs
 */
export function notices(inputs) {
  const folders = inputs.flatMap((input) => /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  return `${[...new Set(folders)]
    .sort()
    .map(notice)
    .join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
