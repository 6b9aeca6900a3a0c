import { spawnSync } from "node:child_process";

const prints = (program, args, pattern) => pattern.test(spawnSync(program, args, { encoding: "utf8" }).stdout ?? "");
const hasSqlite = (node) => prints(node, ["-p", "typeof require('node:sqlite').DatabaseSync"], /function/);
const given = (name, ...usual) => (process.env[name] ? [process.env[name]] : usual);

export const bun = given("DWS_TEST_BUN", "bun").find((program) => prints(program, ["--version"], /^\d/));
export const newNode = given("DWS_TEST_NODE", process.execPath, "node").find(hasSqlite);

/** Each driver, the program that has it, and what to say if there is none. */
export const DRIVERS = [
  ["better-sqlite3", process.execPath, "Node"],
  ["node:sqlite", newNode, "Node 22.13 or later, on PATH or in DWS_TEST_NODE"],
  ["bun:sqlite", bun, "Bun, on PATH or in DWS_TEST_BUN"],
];
