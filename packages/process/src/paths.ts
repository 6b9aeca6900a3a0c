/** Paths as text. Nothing here looks at a file. */

export const joinPath = (directory: string, name: string): string =>
  directory.endsWith("/") ? directory + name : `${directory}/${name}`;

export function splitPath(path: string): [directory: string, name: string] {
  const slash = path.lastIndexOf("/");
  return [path.slice(0, slash) || "/", path.slice(slash + 1)];
}

const NEEDS_CLEANING = /\/(\.{0,2})(\/|$)/;

/**
 * The absolute path of an operand. A `..`, and a slash or `.` at the end, stay for the host to judge, since their
 * meaning depends on symlinks. An empty operand, most often an unset variable, stays empty and names nothing.
 */
export function absolutePath(cwd: string, operand: string): string {
  if (operand === "") return "";
  const joined = operand.startsWith("/") ? operand : operand === "." ? cwd : joinPath(cwd, operand);
  return joined.replace(/\/(\.?\/)+/g, "/");
}

/** By the text alone, as `cd` does: `..` cancels the name before it, even a symlink's. */
export function resolvePath(base: string, path: string): string {
  const joined = path.startsWith("/") ? path : joinPath(base, path);
  if (!NEEDS_CLEANING.test(joined)) return joined;
  const names: string[] = [];
  for (const name of joined.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}
