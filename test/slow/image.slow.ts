/** The image in a real container. DWS_TEST_ENGINE picks docker or podman, and BASE replaces the base image. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { run } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { dryRun } from "../harness/wrangler.ts";

const works = async (program) => (await run("sh", ["-c", '"$0" info', program])).code === 0;
const engine = process.env.DWS_TEST_ENGINE ?? ((await works("docker")) ? "docker" : "podman");
const IMAGE = "durable-workspace-test";
const buildFlags = ["--network=host", ...(process.env.BASE ? ["--build-arg", `BASE=${process.env.BASE}`] : [])];

describe.runIf(needs(await works(engine), "docker or podman"))("the image", () => {
  beforeAll(async () => {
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
