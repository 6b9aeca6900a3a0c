/** The paths that history calls take. */
import { decodeName, encodeName, FsError, type Name } from "../../dofs/src/index.ts";

/** The names from the root. Symlinks are not followed, since the two trees may disagree on them. */
export function namesOf(path: string): Name[] {
  if (path === "" || path.includes("\0")) throw new FsError("EINVAL", "not a valid path");
  const names: Name[] = path.startsWith("/") ? [] : ["workspace"];
  for (const name of encodeName(path).split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

export const absolutePath = (path: string): string => decodeName(`/${namesOf(path).join("/")}`);
