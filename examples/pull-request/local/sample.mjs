/** A small repository, two tasks for it, and what the scripted model does for each. Both rewrite one line of README.md. */

/** @param {unknown} value */
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const dependencies = { words: "file:vendor/words" };

/** @param {string} name @param {string} input @param {string} output */
const testOf = (name, input, output) => `import assert from "node:assert";
import test from "node:test";
import { ${name} } from "../src/${name}.js";

test("${name}", () => assert.equal(${name}("${input}"), "${output}"));
`;

/** @param {string} name @param {string} body */
const sourceOf = (name, body) => `import { words } from "words";\n\nexport const ${name} = (text) => ${body};\n`;

/** Its one package is in the repository, so the install needs no network. */
export const FILES = {
  "README.md": "# Text tools\n\nIt has count.\n",
  ".gitignore": "/node_modules\n",
  ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
  "package.json": json({ name: "text-tools", type: "module", scripts: { test: "node --test" }, dependencies }),
  "package-lock.json": json({
    name: "text-tools",
    lockfileVersion: 3,
    packages: {
      "": { name: "text-tools", dependencies },
      "node_modules/words": { resolved: "vendor/words", link: true },
      "vendor/words": { version: "1.0.0" },
    },
  }),
  "vendor/words/package.json": json({ name: "words", version: "1.0.0", type: "module", main: "index.js" }),
  "vendor/words/index.js": "export const words = (text) => text.match(/\\w+/g) ?? [];\n",
  "src/count.js": sourceOf("count", "words(text).length"),
  "test/count.test.js": testOf("count", "Hello, world", "2"),
};

/** Each reply is a list of tool calls, or the answer. @param {string} name @param {string} body @param {string} output */
const adding = (name, body, output) => [
  [{ tool: "exec", input: { command: "git status --short; ls src test" } }],
  [
    { tool: "write", input: { path: `src/${name}.js`, content: sourceOf(name, body) } },
    { tool: "write", input: { path: `test/${name}.test.js`, content: testOf(name, "Hello, world", output) } },
    { tool: "edit", input: { path: "README.md", oldText: "It has count.", newText: `It has count and ${name}.` } },
  ],
  `I added ${name}, with a test.`,
];

export const SCRIPTS = new Map([
  ["Add slug(text), with a test.", adding("slug", 'words(text).join("-").toLowerCase()', "hello-world")],
  ["Add initials(text), with a test.", adding("initials", 'words(text).map(([first]) => first).join("")', "Hw")],
]);

export const SAMPLE_JOB = { title: "Add slug and initials", tasks: [...SCRIPTS.keys()] };
