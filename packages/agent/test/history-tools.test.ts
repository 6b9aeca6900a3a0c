import { expect, it } from "vitest";
import { family } from "../../workspace/test/local-family.ts";
import { registerTools } from "../src/index.ts";

const paths = ({ changes }) => changes.map(({ path }) => path.replace("/workspace/", ""));

it("the history tools show a label's own work, preview an undo, narrow it, and say when it took nothing", async () => {
  const { ws } = family();
  const handlers = new Map();
  await registerTools({ register: (tool) => handlers.set(tool.name, tool.handler) }, ws);
  const call = (name, input) => handlers.get(name)(input);
  await call("snapshot", { name: "empty" });
  for (const path of "abc") await (path === "b" ? ws : ws.as({ label: "turn" })).fs.writeFile(path, "1");

  expect(paths(await call("diff", { label: "turn", own: true }))).toEqual(["a", "c"]);
  const preview = await call("undo", { label: "turn", dryRun: true });
  expect([paths(preview), preview.undo, await ws.fs.readdir(".")]).toEqual([["a", "c"], undefined, ["a", "b", "c"]]);
  expect(paths(await call("undo", { label: "turn", paths: ["a"] }))).toEqual(["a"]);
  await ws.fs.writeFile("c", "theirs");
  expect((await call("undo", { label: "turn" })).note).toMatch(/^Nothing was taken back/);

  await expect(call("undo", { snapshot: "empty", ifRev: preview.rev })).rejects.toThrow(/ESTALE/);
  await expect(call("undo", { snapshot: "empty", paths: ["b", "c"] })).rejects.toThrow(/one path/);
  expect(paths(await call("undo", { snapshot: "empty", paths: ["b"] }))).toEqual(["b"]);
});
