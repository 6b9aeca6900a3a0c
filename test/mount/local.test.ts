import { beforeAll, describe, expect, test } from "vitest";
import { canMount, useServer } from "./rig.ts";

describe.runIf(canMount)("--local", () => {
  const rig = useServer();
  let ws, sh;
  beforeAll(async () => {
    ({ ws, sh } = await rig.mountForAll({ args: ["--local", "dist/", "--local", "*.log"] }));
  });
  const paths = ({ changes }) => changes.map(({ path }) => path.replace("/workspace/", "")).sort();

  test("matching paths work on the mount and never reach the object", async () => {
    const result = await sh(`mkdir -p app/dist/deep; head -c 2M /dev/urandom > app/dist/deep/a; cd app
      cp dist/deep/a dist/b; mv dist/b dist/c; cmp dist/c dist/deep/a; echo x > run.log; chmod 600 run.log; echo y > kept; sync .`);
    expect(paths(result)).toEqual(["app", "app/kept"]);
    expect((await ws.exec("find app")).stdout).toBe("app\napp/kept\n");
    expect((await sh("cat app/run.log; ls app/dist")).stdout).toBe("x\nc\ndeep\n");
  });

  test("mv takes a file into sync, and out of it", async () => {
    await sh("mkdir -p moves/dist; echo in > moves/dist/in; echo out > moves/out");
    expect(paths(await sh("cd moves; mv dist/in in; mv out dist/out"))).toEqual(["moves/in", "moves/out"]);
    expect((await ws.exec("cat moves/*")).stdout).toBe("in\n");
    expect((await sh("cat moves/dist/*")).stdout).toBe("out\n");
  });

  test("a local file hides one of the same name from elsewhere, until it is deleted", async () => {
    await sh("echo local > both.log");
    await ws.write("both.log", "remote\n");
    expect((await sh("cat both.log; rm both.log")).stdout).toBe("local\n");
    expect((await sh("cat both.log")).stdout).toBe("remote\n");
  });

  test("local files go with a folder that is deleted through fs, and sync goes on", async () => {
    await sh("mkdir -p gone/dist; touch gone/f gone/dist/out gone/a.log");
    await ws.fetch("/file/workspace/gone?recursive=true", { method: "DELETE" });
    expect(paths(await sh("! test -e gone && mkdir gone && ls -A gone > after"))).toEqual(["after", "gone"]);
    expect(await ws.read("after")).toBe("");
  });
});
