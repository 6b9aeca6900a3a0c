import { expect, onTestFinished, test, vi } from "vitest";
import { obstacleTo } from "../src/driver-choice.ts";

vi.mock("../src/fuse/diagnose.ts", () => ({ diagnoseFuse: () => ({ ok: true, checks: [] }) }));

test.each([
  [
    { code: "ERR_DLOPEN_FAILED", message: "libfuse.so.2: cannot open shared object file: No such file or directory" },
    "libfuse 2 is not installed",
    "apt-get install libfuse2",
  ],
  [{ code: "MODULE_NOT_FOUND", message: "Cannot find module" }, "fuse-native is not installed", "npm install"],
  [{ code: "ERR_DLOPEN_FAILED", message: "invalid ELF header" }, "fuse-native does not load", "npm install"],
])("when fuse-native fails with %j, the advice is that %s", (failure, detail, fix) => {
  // The probe is a process of its own, where this makes the require fail.
  const preload = `
    import Module from "node:module";
    const load = Module._load;
    Module._load = (name, ...rest) => {
      if (name === "fuse-native") throw Object.assign(new Error(), JSON.parse(process.env.FAILURE));
      return load(name, ...rest);
    };`;
  vi.stubEnv("FAILURE", JSON.stringify(failure));
  vi.stubEnv("NODE_OPTIONS", `--import=data:text/javascript,${encodeURIComponent(preload)}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(obstacleTo("libfuse")).toMatchObject({
    detail: expect.stringContaining(detail),
    fix: expect.stringContaining(fix),
  });
});
