import type { Shell } from "../state/shell.ts";
import { read } from "../state/values.ts";

const HOMES = new Map([
  ["user", "/tmp"],
  ["root", "/root"],
]);

/** The directory that `~user` stands for, if any. */
export function expandTilde(shell: Shell, user: string): string | undefined {
  if (user === "") return read(shell, "HOME") ?? HOMES.get("user");
  if (user === "+" || user === "-") return read(shell, user === "+" ? "PWD" : "OLDPWD");
  if (!/^[-+]?\d+$/.test(user)) return HOMES.get(user);
  return [shell.logicalCwd, ...shell.directories].at(user.startsWith("-") ? Number(user) - 1 : Number(user));
}

export function withTildeForHome(shell: Shell, path: string): string {
  const home = read(shell, "HOME") ?? "";
  return home.length > 1 && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}
