/** The page keeps its place in the URL's fragment. */
import { useEffect, useState } from "preact/hooks";
import { decodePath } from "../path-encoding.ts";

export function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash;
}

export function useOpenFile(): { file?: string; line?: number } {
  const [, path, line] = /^#file(\/.*?)(?::(\d+))?$/.exec(useHash()) ?? [];
  return { file: path && decodePath(path), line: Number(line) || undefined };
}
