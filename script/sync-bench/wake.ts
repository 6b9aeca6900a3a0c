/** The first real command of a new container, in an installed project. */
import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { bash } from "../../test/harness/child.ts";
import { TestServer } from "../../test/harness/server.ts";
import { type Bench, type Figure, type Measurement, MIB } from "./bench.ts";
import { NPM_FLAGS, npmProject } from "./npm-project.ts";
import { RoundTrips } from "./round-trips.ts";

const WORKSPACE = "project";

/** `$SCRATCH` is an empty local folder, as a new container's /tmp is. */
const COMMANDS = {
  "git status": '[ -z "$(git status --porcelain)" ]',
  'require("express")': `node -e 'require("express")'`,
  jest: "node node_modules/jest/bin/jest.js --no-watchman --cacheDirectory $SCRATCH test/",
};

/** About 1,200 tracked files. The two settings keep git's index valid in a copy, as it is where it was made. */
const repository = (project: string): string => `
  cp ${project}/package{,-lock}.json .
  mkdir src test
  for part in rxjs/src eslint/lib webpack/lib; do cp -r ${project}/node_modules/$part src/\${part%/*}; done
  echo 'test("an app", () => expect(require("express")().listen).toBeDefined());' > test/app.test.js
  echo node_modules > .gitignore
  find . -type f -exec touch -d yesterday {} +
  git init -q; git config core.checkStat minimal; git config core.trustCtime false
  git add -A; git -c user.name=bench -c user.email=bench@example.com commit -qm first`;

/** A stopped server's data, with the project written and nothing of it read. */
async function prepare(bench: Bench): Promise<string> {
  const kept = process.env.WAKE_DATA;
  if (kept && existsSync(kept)) return kept;
  const sources = await bench.folder();
  await bash(repository(await npmProject()), sources);
  const daemon = await bench.mount(bench.server.workspace(WORKSPACE), { backend: "box" });
  await daemon.bash(`cp -a ${sources}/. .; npm ci ${NPM_FLAGS}; sync .`);
  await daemon.kill("SIGTERM");
  await bench.server.child.end("SIGTERM");
  if (kept) await cp(bench.server.data, kept, { recursive: true });
  return bench.server.data;
}

async function inNewDaemon(bench: Bench, server: TestServer, what: string, command: string): Promise<Figure> {
  const [proxy, scratch] = [await bench.proxy(server), await bench.folder()];
  const trips = new RoundTrips(proxy);
  const daemon = await bench.mount(server.workspace(WORKSPACE), { backend: "box", via: proxy.url });
  const toStart = trips.count;
  await daemon.bash(`SCRATCH=${scratch}; ${command}`);
  const detail = `after ${toStart} to start; ${(proxy.bytes.down / MIB).toFixed(1)} MiB downloaded in all`;
  const figure = { what, value: trips.count - toStart, unit: "trips", detail };
  trips.stop();
  await daemon.kill("SIGTERM");
  return figure;
}

export const wake: Measurement = async function* (bench) {
  const prepared = await prepare(bench);
  const chosen = new RegExp(process.env.WAKE_COMMANDS ?? "");
  for (const [name, command] of Object.entries(COMMANDS).filter(([name]) => chosen.test(name))) {
    const server = new TestServer(await bench.folder());
    await cp(prepared, server.data, { recursive: true });
    await server.start();
    bench.defer(() => server.stop());
    for (const past of ["with nothing remembered", "where the last one did the same"]) {
      yield await inNewDaemon(bench, server, `a new daemon's ${name}, ${past}`, command);
    }
    await server.stop();
  }
};
