import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";

const PACKAGES = join(import.meta.dirname, "../..");
const PRIVATE = /\bdws_(inodes|dirents|past_\w+|chunks)\b|dofs\/src\/tables\//;

const sourcesOf = (name: string) =>
  readdirSync(join(PACKAGES, name, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => /\.(tsx?|mjs)$/.test(file))
    .map((file) => join(name, "src", file));

test("only dofs names the tables of the tree and the chunks, or imports their code", () => {
  const folders = readdirSync(PACKAGES, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const sources = folders.flatMap(({ name }) => sourcesOf(name));
  const naming = sources.filter((file) => PRIVATE.test(readFileSync(join(PACKAGES, file), "utf8")));
  expect(naming).toContain(join("dofs", "src", "tables", "inodes.ts"));
  expect(naming.filter((file) => !file.startsWith("dofs"))).toEqual([]);
});
