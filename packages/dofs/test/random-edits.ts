/** Seeded edits of every kind, on few names, so that they often meet. */
import { FsError, isDirectory } from "../src/index.ts";
import { find, listing } from "./tree-edits.ts";

export const NAMES = ["a", "b", "c", "d"];

export function randomOf(seed) {
  let state = seed * 2654435761;
  const below = (n) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * n);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

export const within = (path, root) => path === root || path.startsWith(`${root}/`);

/** The function that it returns makes one commit of a few edits below `root`. */
export function scribbler({ store, edit }, { below, pick }, text) {
  return (origin, root = "/workspace") => {
    const paths = Object.keys(listing(store)).filter((path) => within(path, root));
    edit(origin, (fs) => {
      for (let n = below(5); n >= 0; n--) {
        const alive = paths.filter((path) => find(fs.tx, path));
        const old = () => pick(alive.filter((path) => path !== root));
        const spot = `${pick(alive.filter((path) => isDirectory(find(fs.tx, path))))}/${pick(NAMES)}`;
        const path = old();
        paths.push(spot);
        const creations = [() => fs.mkdir(spot), () => fs.write(spot, text())];
        const changes = [
          () => fs.write(path, text()),
          () => fs.mv(path, spot),
          () => fs.swap(path, old()),
          () => fs.ln(path, spot),
          () => fs.chmod(path, below(0o777)),
          () => fs.rm(path),
          () => [fs.rm(path), fs.mkdir(path)],
          () =>
            [...new Set(alive)]
              .filter((p) => within(p, path))
              .sort()
              .reverse()
              .map(fs.rm),
        ];
        try {
          pick(path ? [...creations, ...creations, ...changes] : creations)();
        } catch (error) {
          if (!(error instanceof FsError)) throw error;
        }
      }
    });
  };
}
