import { describe, expect, test } from "vitest";
import { canMount, useServer } from "./rig.ts";

describe.runIf(canMount)('backend "auto"', () => {
  const rig = useServer();

  test("starts no daemon for what the worker can run, and runs the rest once, on the daemon", async () => {
    const ws = rig.server.workspace();
    const auto = (command) => ws.exec(command, { backend: "auto" });
    const light = await auto("git init -q && echo x >> f && grep -rl x --exclude-dir=.git . | xargs sed -i s/x/y/");
    expect(light).toMatchObject({ backend: "worker", exitCode: 0 });
    expect((await ws.json("/status")).replicas).toEqual([]);

    expect(await auto("echo x >> f && python3 -c 'print(6 * 7)'")).toMatchObject({
      backend: "sandbox",
      stdout: "42\n",
    });
    expect(await ws.read("f")).toBe("y\nx\n");
    expect(await auto("node -p 1")).toMatchObject({ backend: "sandbox", stdout: "1\n" });
    expect(await auto("git add f && git status --short")).toMatchObject({ backend: "worker", stdout: "A  f\n" });

    await auto("mkdir -p .git/hooks; cd .git/hooks; printf '#!/bin/sh\\nexit 7\\n' > pre-commit; chmod +x pre-commit");
    const commit = await auto("git -c user.name=A -c user.email=a@example.com commit -m first");
    expect(commit).toMatchObject({ backend: "sandbox", exitCode: 1 });
  });
});
