import { expect, test } from "vitest";
import { isKernelThread } from "../src/exec/proc.ts";

const status = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `${name}:\t${value}\n`)
    .join("");

test("an exiting process whose session is led from outside the container is no kernel thread", () => {
  const exiting = { State: "D (disk sleep)", NSsid: 0, SigIgn: "0000000001001000" };
  expect(isKernelThread(status({ ...exiting, Kthread: 0 }))).toBe(false);
  expect(isKernelThread(status(exiting))).toBe(false);
});

test("a kernel thread is known with or without the line that says so", () => {
  expect(isKernelThread(status({ NSsid: 0, Kthread: 1, SigIgn: "fffffffffffffeff" }))).toBe(true);
  expect(isKernelThread(status({ NSsid: 0, SigIgn: "ffffffffffffffff" }))).toBe(true);
});
