import { afterAll, beforeAll, expect, test } from "vitest";
import { startObjects } from "./worker-backend/client.ts";

let objects;
beforeAll(async () => {
  objects = await startObjects();
});
afterAll(() => objects.stop());

// Every object and the shell share one thread here. A command that held it would never let the second one answer.
test.each([
  "while :; do :; done",
  "while :; do (: | :); done",
  "while :; do mkdir d; rmdir d; done",
  "awk 'BEGIN { for (i = 0; i < 1e9; i++) for (j = 0; j < 1e9; j++) n++ }'",
  "echo a | sed ':a; ba'",
  "yes | grep n",
  "yes | rg n",
  "cat /dev/zero > /dev/null",
  "sha256sum /dev/zero",
  "tr a b < /dev/zero | wc -c",
  "seq inf | tail -n 1",
  "gzip < /dev/zero | gunzip | cmp - /dev/zero",
  "yes | xargs -n 1 true",
  "jq -n 'def f: f; f'",
  "jq -n 'last(range(1e18))'",
  "node -e 'for (;;);'",
])("a busy command lets another workspace work, and ends at its timeout: %s", async (script) => {
  const ws = objects.open();
  const busy = ws.run(`echo started; ${script}`, { id: "busy" });
  await expect.poll(async () => (await ws.call("output", "busy")).stdout).toBe("started\n");
  expect(await objects.open().sh("echo served > f; cat f")).toBe("served\n");
  await ws.call("kill", "busy", "SIGKILL");
  expect(await busy).toMatchObject({ exitCode: 137 });
  expect(await ws.run(script, { timeoutMs: 200 })).toMatchObject({ exitCode: 124, timedOut: true });
});
