/** A parent and a fork that have each done some steps since they parted. */
import { forked, saveByRename, TEN, withLine } from "./world.ts";

export const [OURS, THEIRS, BOTH] = [
  withLine(TEN, "b", "B"),
  withLine(TEN, "h", "H"),
  withLine(withLine(TEN, "b", "B"), "h", "H"),
];
export const write = (path, text) => (ws) => ws.fs.writeFile(path, text, { recursive: true });
export const save = (path, text) => (ws) => saveByRename(ws, path, text);
export const move = (from, to) => (ws) => ws.fs.rename(from, to);
export const remove = (path) => (ws) => ws.fs.rm(path, { recursive: true });
export const all =
  (...steps) =>
  async (ws) => {
    for (const step of steps) await step(ws);
  };

export async function diverged(ours, theirs, files = { "d/f": TEN }) {
  const world = await forked(files, { bucket: undefined });
  await ours(world.ours);
  await theirs(world.theirs);
  return world;
}
