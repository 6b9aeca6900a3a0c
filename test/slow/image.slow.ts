/** The image in a real container. DWS_TEST_ENGINE picks docker or podman, and BASE replaces the base image. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { Child, run } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";
import { dryRun } from "../harness/wrangler.ts";

const works = async (program) => (await run("sh", ["-c", '"$0" info', program])).code === 0;
const engine = process.env.DWS_TEST_ENGINE ?? ((await works("docker")) ? "docker" : "podman");
const IMAGE = process.env.DWS_TEST_IMAGE ?? "durable-workspace-test";
const buildFlags = ["--network=host", ...(process.env.BASE ? ["--build-arg", `BASE=${process.env.BASE}`] : [])];

describe.runIf(needs(await works(engine), "docker or podman"))("the image", () => {
  beforeAll(async () => {
    if (process.env.DWS_TEST_IMAGE) return;
    const { code, stdout, stderr } = await run(engine, ["build", ...buildFlags, "-t", IMAGE, root]);
    expect(code, stdout + stderr).toBe(0);
  });

  test.each([
    ["kernel", "1"],
    ["mirror", "0"],
  ])("passes examples/docker-run with the %s driver", async (driver, FUSE) => {
    const script = join(root, "examples/docker-run/run.sh");
    const { code, stdout, stderr } = await run(script, [engine], { env: { IMAGE, FUSE } });
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toContain(`driver ${driver}`);
    expect(stdout).toContain("Made in the first container\nWritten just before the stop\n");
  });

  test("has the tools that agents reach for, unless it is slim", async () => {
    const tools = "curl rg jq python3 unzip patch make cc c++";
    const script = `for tool in ${tools} git wsd; do command -v $tool > /dev/null && printf '%s ' $tool; done; true`;
    const foundIn = async (image) =>
      (await run(engine, ["run", "--rm", "--network=host", image, "sh", "-c", script])).stdout;
    expect(await foundIn(IMAGE)).toBe(`${tools} git wsd `);
    const slim = await run(engine, ["build", ...buildFlags, "--build-arg", "SLIM=1", "-t", `${IMAGE}-slim`, root]);
    expect(slim.code, slim.stderr).toBe(0);
    // git brings `patch` on some releases of Debian.
    expect((await foundIn(`${IMAGE}-slim`)).replace("patch ", "")).toBe("git wsd ");
  });

  test("in 256 MiB with no swap, writes and reads back 1 GiB, and walks 100,000 files", async () => {
    const server = await startServer();
    onTestFinished(() => server.stop());
    const ws = server.workspace();
    const fuse = ["--device", "/dev/fuse", "--cap-add", "SYS_ADMIN", "--security-opt", "apparmor=unconfined"];
    const small = ["--memory", "256m", "--memory-swap", "256m", "--network=host", "-e", "DWS_TOKEN"];
    const wsd = ["wsd", "--url", ws.url, "--mount", "/workspace", "--cache", "/var/cache/wsd", "--backend", "box"];
    const PEAK =
      "grep VmHWM /proc/$PPID/status; cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes";

    /** Each has a new container, so what it reads comes from the workspace. */
    async function inContainer(script) {
      const name = `dws-small-${process.pid}`;
      const container = new Child(engine, ["run", "--rm", "--name", name, ...fuse, ...small, IMAGE, ...wsd], {
        env: { DWS_TOKEN: server.token },
      });
      try {
        await container.printed(/^ready.*driver kernel/m);
        const { code, stdout, stderr } = await ws.dws(["exec", "-b", "box", "-n", script]);
        expect(code, stderr + container.stderr).toBe(0);
        const peak = (await ws.exec(PEAK, { backend: "box" })).stdout;
        console.log(`${script}: ${peak}`);
        expect(peak).toContain(String(256 * 1024 * 1024));
        return stdout;
      } finally {
        await run(engine, ["stop", "-t", "60", name]);
        await container.done;
      }
    }

    const written = await inContainer("head -c 1G /dev/urandom | tee big | sha256sum");
    expect(await inContainer("sha256sum < big && rm big")).toBe(written);
    await inContainer("for d in $(seq 1000); do mkdir d$d; for f in $(seq 100); do echo $d $f > d$d/f$f; done; done");
    const walk = "find . -type f -size -2 | wc -l; grep -r ' 100$' . | wc -l";
    expect(await inContainer(walk)).toBe("100000\n1000\n");
  });

  test("is built by wrangler's dry run of examples/container", async () => {
    const folder = mkdtempSync(join(tmpdir(), "dws-image-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    // Adds this machine's flags to a build, drops two that podman 4 does not know, and gives it the pipe that it needs.
    const wrapper = `#!/usr/bin/env bash
      args=()
      for arg; do case $arg in
        build) args+=(build ${buildFlags.join(" ")}) ;;
        --load|--provenance=*) ;;
        *) args+=("$arg") ;;
      esac; done
      exec ${engine} "\${args[@]}" < <([ "$1" != build ] || cat)`;
    writeFileSync(join(folder, "docker"), wrapper, { mode: 0o755 });
    await dryRun(join(root, "examples/container"), join(folder, "out"), join(folder, "docker"));
    const { stdout } = await run(engine, ["images", "--format", "{{.Repository}}"]);
    expect(stdout).toContain("workspace-container-project");
  });
});
