/** The rows and bytes that trees take, and the rows that a diff of them reads. These are counts, so each runs once. */
import type { TestDaemon } from "../../test/harness/daemon.ts";
import type { TestWorkspace } from "../../test/harness/server.ts";
import { clientOf, costOf, type Figure, type Measurement, perByte, type Status, sandbox } from "./bench.ts";
import { NPM_FLAGS, npmProject } from "./npm-project.ts";

const NEW_FILES = 50_000;
const FILES_PER_BATCH = 2000;

async function sizeOfModules(daemon: TestDaemon): Promise<{ files: number; bytes: number }> {
  const sizes = (await daemon.bash("find node_modules -type f -printf '%s\\n'")).trim().split("\n").map(Number);
  return { files: sizes.length, bytes: sizes.reduce((sum, size) => sum + size, 0) };
}

function perFile(what: string, { rowsWritten }: Status, files: number): Figure {
  return { what, value: rowsWritten / files, unit: "rows", detail: `${rowsWritten} for ${files} files` };
}

export const cost: Measurement = async (bench) => {
  const ws = bench.server.workspace();
  const daemon = await bench.mount(ws);
  await sandbox(ws, `cp ${await npmProject()}/package{,-lock}.json .`);
  const change = (command: string): Promise<Status> => costOf(ws, () => sandbox(ws, command));
  const install = await change(`npm ci ${NPM_FLAGS}`);
  const { files, bytes } = await sizeOfModules(daemon);
  const rename = await change("mv node_modules moved");
  const remove = await change("rm -rf moved");
  return [
    perFile("rows written for each new file of an npm tree", install, files),
    { what: "rows written to rename that tree", value: rename.rowsWritten, unit: "rows", detail: "the whole command" },
    perFile("rows written for each file to delete it", remove, files),
    perByte("that tree: stored", install.databaseBytes, bytes),
  ];
};

export const packing: Measurement = async function* (bench) {
  const [ws, fresh] = [bench.server.workspace(), bench.server.workspace()];
  const daemon = await bench.mount(ws);
  const project = await npmProject();
  const copy = await costOf(ws, () => sandbox(ws, `cp -r ${project}/node_modules .`));
  const { files, bytes } = await sizeOfModules(daemon);
  yield perFile("the npm tree copied in: rows written for each file", copy, files);
  yield perByte("the npm tree copied in: stored", copy.databaseBytes, bytes);

  await sandbox(ws, "find node_modules -type f | sort | awk 'NR % 10' | xargs -d '\\n' rm");
  const other = await bench.mount(fresh);
  await sandbox(fresh, `cp -r ${daemon.path("node_modules")} .`);
  for (const each of [daemon, other]) await each.stop();
  const collected = async (which: TestWorkspace): Promise<number> => {
    await which.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
    return (await which.json<Status>("/status")).databaseBytes;
  };
  const [left, least] = [await collected(ws), await collected(fresh)];
  const what = "storage after deleting nine files in ten, against a fresh copy";
  yield { what, value: left / least, unit: "x", detail: `${left} bytes against ${least}` };
};

export const filteredDiff: Measurement = async function* (bench) {
  const ws = bench.server.workspace();
  const { fs, history } = await clientOf(ws);
  const write = (count: number, pathOf: (i: number) => string) =>
    fs.batch(
      Array.from({ length: count }, (_, i) => ({ op: "writeFile", path: pathOf(i), data: "x", recursive: true })),
    );
  await write(200, (i) => `src/${i % 2 ? "a" : "b"}/f${i}`);
  await history.snapshot("base");
  for (let done = 0; done < NEW_FILES; done += FILES_PER_BATCH) {
    await write(FILES_PER_BATCH, (i) => `node_modules/p${Math.floor((done + i) / 10)}/f${i}`);
  }
  await fs.writeFile("src/a/f1", "changed");
  for (const [name, filter] of Object.entries({
    "path=src/a": { path: "src/a" },
    "exclude=node_modules": { exclude: "node_modules" },
  })) {
    let [pages, changes] = [0, 0];
    const { rowsRead } = await costOf(ws, async () => {
      for (let cursor: string | undefined; pages === 0 || cursor; pages++) {
        const page = await history.diff({ from: "base", ...filter, cursor });
        changes += page.changes.length;
        cursor = page.cursor;
      }
    });
    const detail = `changes: ${changes}, pages: ${pages}; the project has 200 other files`;
    yield { what: `read for a diff with ${name}, beside 50,000 new files`, value: rowsRead, unit: "rows", detail };
  }
};
