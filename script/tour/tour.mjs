/** `npm start`: the main job from end to end, through the built commands. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "../build/root.mjs";
import { Stage } from "./stage.mjs";

const PROJECT = {
  ".gitignore": "node_modules/\n",
  "package.json": '{ "name": "hello", "private": true, "dependencies": { "shout": "file:vendor/shout" } }\n',
  "src/main.js": '// TODO: greet by name\nconsole.log(require("shout")("hello from a durable object"));\n',
  "vendor/shout/package.json": '{ "name": "shout", "version": "1.0.0" }\n',
  "vendor/shout/index.js": "// TODO: handle other locales\nmodule.exports = (text) => text.toUpperCase();\n",
};

const GIT = "git -c user.name=Tour -c user.email=tour@example.com -c commit.gpgsign=false";
const INSTALL = "npm install --offline --install-links --no-audit --no-fund --no-update-notifier";
const FINGERPRINT = "find . -type f | sort | xargs sha256sum | sha256sum";
const LISTING = `find . | sort; ${FINGERPRINT}`;

const colour = process.stdout.isTTY && !process.env.NO_COLOR;

/** @param {string} title */
const step = (title) => console.log(colour ? `\n\x1b[1m${title}\x1b[0m` : `\n${title}`);

/** @param {string} word */
const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * Runs `dws`, and shows the line and its output.
 * @param {Stage} stage
 * @param {string[]} args
 */
async function show(stage, ...args) {
  console.log(`  $ dws ${args.map(quoted).join(" ")}`);
  const { stdout, code } = await stage.dws(args);
  if (stdout !== "") console.log(stdout.trimEnd().replace(/^/gm, "    "));
  if (code !== 0) throw new Error(`dws ${args[0]} exited with ${code}`);
  return stdout;
}

/** @param {Stage} stage */
async function withoutMount(stage) {
  step("Start a Durable Object on local workerd");
  console.log(`  $ dws serve --port 0\n    listening on ${await stage.startServer()}`);

  step("Write a small project into it");
  for (const [path, text] of Object.entries(PROJECT)) {
    const file = join(stage.folder, "hello", path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  await show(stage, "put", "hello/.", ".");
  await show(stage, "ls");

  step("Search it on the worker backend, which needs no container");
  await show(stage, "exec", "grep -rn TODO .");
}

/** @param {Stage} stage */
async function onMount(stage) {
  const sandbox = (/** @type {string} */ script) => show(stage, "exec", "-b", "sandbox", script);

  step("Mount it with the daemon, and run real npm there");
  console.log(`  The daemon picked the ${await stage.startDaemon()} driver.`);
  const bare = await stage.dws(["exec", "-b", "sandbox", LISTING]);
  await show(stage, "exec", "-b", "sandbox", "--id", "install", INSTALL);

  step("See what npm changed, and take it back");
  const changes = await show(stage, "diff", "--exec", "install");
  if (!changes.includes("node_modules/shout/index.js")) throw new Error("the install's changes are missing");
  await show(stage, "undo", "install");
  await sandbox("ls");
  const undone = await stage.dws(["exec", "-b", "sandbox", LISTING]);
  if (undone.code !== 0 || undone.stdout !== bare.stdout) throw new Error("the undo did not give the files back");

  step("Install again, and commit with real git");
  await sandbox(INSTALL);
  await sandbox(`git init -q -b main && git add -A && ${GIT} commit -qm "First commit"`);
  const before = await sandbox(FINGERPRINT);

  step("Kill the daemon, delete all that it had on disk, and start a new one");
  await stage.destroyDaemon();
  await stage.startDaemon();
  if ((await sandbox(FINGERPRINT)) !== before) throw new Error("the files are not what they were");
  await sandbox("git fsck && git diff --exit-code && git --no-pager log --oneline && node src/main.js");
  console.log("\n  Every file is the same, and all of it came from the Durable Object.");
}

/**
 * Says what the mount lacks on this machine, if anything.
 * @param {Stage} stage
 */
async function canMount(stage) {
  /** @type {{ ok: boolean, checks: { name: string, ok: boolean, detail: string, fix?: string }[] }} */
  const { ok, checks } = JSON.parse((await stage.dws(["doctor", "--json"])).stdout);
  if (ok) return true;
  step("This machine cannot run the daemon, so the tour leaves out git and npm");
  for (const { name, detail, fix } of checks.filter((check) => !check.ok)) {
    console.log(`  ${name}: ${detail}${fix ? `\n    fix: ${fix}` : ""}`);
  }
  return false;
}

/** @param {Stage} stage */
async function editOnWorker(stage) {
  step("Edit a file on the worker backend, and read it back");
  await show(stage, "exec", "sed -i /TODO/d src/main.js");
  if ((await show(stage, "cat", "src/main.js")).includes("TODO")) throw new Error("the edit is missing");
}

export async function tour() {
  const stage = new Stage();
  // Ctrl-C ends the children, which fails the current step; the stage must still be cleared.
  process.on("SIGINT", () => console.log());
  let mounted = false;
  try {
    await withoutMount(stage);
    await editOnWorker(stage);
    mounted = await canMount(stage);
    if (mounted) await onMount(stage);
  } finally {
    await stage.clear();
  }

  step("To go on with a workspace of your own, kept in ./.dws");
  const commands = [
    `alias dws=${quoted(`node "${join(root, "dist/dws.js")}"`)}`,
    "dws put README.md",
    "dws exec 'wc -l *.md'",
    ...(mounted ? ["dws exec -b sandbox -- git init", "dws mount /tmp/workspace"] : ["dws doctor"]),
    "dws serve",
    "dws --help",
  ];
  console.log(commands.map((command) => `  ${command}`).join("\n"));
}
