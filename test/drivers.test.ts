import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { DRIVER_NAMES, obstacleTo } from "../packages/wsd/src/driver-choice.ts";
import { spawnDws } from "./harness/child.ts";
import { isMounted, startDaemon } from "./harness/daemon.ts";
import { needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";

const BUILD = `
  mkdir -p vendor/shout
  echo '{ "name": "hello", "dependencies": { "shout": "file:vendor/shout" } }' > package.json
  echo '{ "name": "shout", "version": "1.0.0", "bin": { "shout": "cli.js" } }' > vendor/shout/package.json
  printf '#!/usr/bin/env node\\nconsole.log("HELLO")\\n' > vendor/shout/cli.js
  echo node_modules > .gitignore
  npm install --offline --install-links --no-audit --no-fund --no-update-notifier --cache .npm
  git init -q && git add -A
  git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -qm First`;
const FINGERPRINT = `
  find . -mindepth 1 -printf '%p %y %m %l\\n' | sort
  find . -type f -printf '%p %n %Ts\\n' | sort
  find . -type f | sort | xargs sha256sum`;

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

async function attach(driver, env = {}) {
  const workspace = server.workspace();
  const daemon = await startDaemon(workspace, { backend: "box", args: ["--driver", driver], env });
  onTestFinished(() => daemon.stop());
  const run = async (script) => {
    const result = await workspace.exec(`set -e\n${script}`, { backend: "box" });
    expect(result.exitCode, result.stderr).toBe(0);
    return result.stdout;
  };
  return { workspace, daemon, run };
}

for (const driver of DRIVER_NAMES) {
  describe.runIf(needs(process.platform === "linux" && !obstacleTo(driver), `the ${driver} driver`))(driver, () => {
    test("what git and npm made is the same after a kill, with nothing left on the disk", async () => {
      const { daemon, run } = await attach(driver);
      await run(BUILD);
      const before = await run(FINGERPRINT);
      await daemon.kill();
      if (driver === "mirror") {
        await rm(daemon.mount, { recursive: true });
        await mkdir(daemon.mount);
      }
      await daemon.restart();
      expect(await run(FINGERPRINT)).toBe(before);
      expect(await run("git fsck --strict; git status --porcelain; node_modules/.bin/shout")).toBe("HELLO\n");
    });

    test("a command sees each earlier change, though it has looked at the name before", async () => {
      const { workspace, run } = await attach(driver);
      const look = "cat a 2>/dev/null || echo none";
      expect(await run(look)).toBe("none\n");
      for (const text of ["one", "two", "longer"]) {
        await workspace.write("a", text);
        expect(await run(look)).toBe(text);
      }
      await workspace.remove("a");
      expect(await run(look)).toBe("none\n");
    });

    test("an mtime is kept apart from the atime, and a deleted open file leaves no name", async () => {
      const { workspace, run } = await attach(driver);
      await run(`touch a; node -e 'fs.utimesSync("a", 1000, 2000.5)'; echo kept > b; exec 3< b; rm b; cat <&3 > c`);
      expect(await run("stat -c %.1Y a")).toBe("2000.5\n");
      expect((await workspace.exec("ls -A; cat c")).stdout).toBe("a\nc\nkept\n");
    });

    test("SIGTERM sends what no command wrote, and leaves no mount", async () => {
      const { workspace, daemon } = await attach(driver);
      await daemon.bash("echo late > late");
      expect(await daemon.kill("SIGTERM")).toBe(0);
      expect(await workspace.read("late")).toBe("late\n");
      expect(await isMounted(daemon.mount)).toBe(false);
    });
  });
}

describe("on a machine with no /dev/fuse", () => {
  const preload = `
    import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const { openSync } = fs;
    fs.openSync = (path, ...rest) => openSync(path === "/dev/fuse" ? "/dev/fuse-is-missing" : path, ...rest);
    syncBuiltinESMExports();`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(preload)}` };

  test("auto picks the mirror and says why", async () => {
    const { daemon } = await attach("auto", env);
    expect(daemon.child.stdout).toContain("driver mirror");
    expect(daemon.child.stderr).toMatch(/using the mirror driver, since kernel and libfuse cannot work: .*fuse/i);
  });

  test("a FUSE driver that was asked for fails with the reason and the fix", async () => {
    await expect(attach("kernel", env)).rejects.toThrow(/the kernel driver cannot mount .*fuse.*--driver mirror/i);
  });

  test("the sandbox keeps its files from one call to the next, and not past the data folder", async () => {
    const cwd = await mkdtemp(join(tmpdir(), "dws-no-fuse-"));
    onTestFinished(() => rm(cwd, { recursive: true, force: true }));
    const sandbox = async (script) => {
      const serve = spawnDws(["serve", "--port", "0"], { cwd, env: { ...env, TMPDIR: cwd } });
      try {
        await serve.printed(/listening/);
        return (await spawnDws(["exec", "-b", "sandbox", script], { cwd, env: { TMPDIR: cwd } }).done).stdout;
      } finally {
        await serve.end("SIGTERM");
      }
    };
    expect(await sandbox("touch a; stat -f -c %T .")).toMatch(/^(?!fuse)\w/);
    expect(await sandbox("ls")).toBe("a\n");
    await rm(join(cwd, ".dws"), { recursive: true });
    expect(await sandbox("touch b; ls")).toBe("b\n");
  });

  test("dws doctor names the mirror, and finds the machine fit", async () => {
    const { code, stdout } = await server.workspace().dws(["doctor", "--json"], { env });
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, ok: true, driver: "mirror" });
  });
});
