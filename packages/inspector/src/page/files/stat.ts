import { encodePath } from "../path-encoding.ts";
import { get, hasCode, inTurn } from "../routes.ts";

export interface Stat {
  type: string;
  size: number;
  mode: number;
  nlink: number;
  mtimeMs: number;
  etag: string;
  target?: string;
}

export const isGone = (error: unknown): boolean => hasCode(error, "ENOENT", "ENOTDIR");

/** Of a symlink itself. Undefined if nothing is there. */
export async function statOf(path: string): Promise<Stat | undefined> {
  try {
    return await inTurn(() => get<Stat>(`/stat${encodePath(path)}`, { follow: false }));
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}
