import { expect, test } from "vitest";
import { family } from "../../workspace/test/local-family.ts";
import { createTools } from "../src/index.ts";

test("a model forks, sees a conflict, settles it, and takes the merge back, where the application allows", async () => {
  const { ws, get } = family();
  expect((await createTools(ws)).filter(({ name }) => ["fork", "merge"].includes(name))).toEqual([]);
  const tools = Object.fromEntries((await createTools(ws, { forks: true })).map((tool) => [tool.name, tool]));
  const text = async (name, input) => tools[name].toText(await tools[name].handler(input));
  await ws.fs.writeFile("a", "one\n");
  await text("fork", { name: "try" });
  await get("try").fs.writeFile("a", "theirs\n");
  await ws.fs.writeFile("a", "ours\n");

  expect(await text("merge", { from: "try" })).toMatch(
    /conflict in a: .*\n<{7} ours, line 1\nours\n={7}\ntheirs\n[\s\S]*nothing was changed/,
  );
  const resolutions = [{ path: "a", content: "both\n" }];
  expect(await text("merge", { from: "try", resolutions, dryRun: true })).toMatch(/-ours\n\+both\n[\s\S]*dry run/);
  const { undo } = await tools.merge.handler({ from: "try", resolutions });
  expect(await ws.fs.readFile("a", "utf8")).toBe("both\n");
  await text("undo", undo);
  expect(await ws.fs.readFile("a", "utf8")).toBe("ours\n");
  await expect(text("merge", { from: "try", resolutions: [{ path: "a" }] })).rejects.toThrow(
    /one of `take` and `content`/,
  );
});
