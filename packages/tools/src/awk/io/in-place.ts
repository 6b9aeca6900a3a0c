import { isFile, isSymlink, PERMISSION_BITS } from "../../../../dofs/src/model.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import { concat } from "../../../../process/src/text.ts";
import type { State } from "../runtime/state.ts";

/** `-i inplace`: what is printed while a file is read takes the place of that file. */
export class InPlace {
  private path: string | undefined;

  constructor(private readonly state: State) {}

  async begin(name: string): Promise<void> {
    const { state } = this;
    await this.end();
    const path = state.call.path(state.toOutside(name));
    const info = name === "-" ? undefined : await ifPresent(state.call.files.stat(path));
    if (info && isFile(info)) {
      state.release();
      [this.path, state.diverted] = [path, { pieces: [], size: 0 }];
    } else state.warn(`inplace::begin: disabling in-place editing for \`${name}'`);
  }

  async end(): Promise<void> {
    const { state, path } = this;
    const { files } = state.call;
    state.release();
    const bytes = state.diverted && concat(state.diverted.pieces);
    state.diverted = undefined;
    if (path === undefined || !bytes) return;
    const [suffix] = ["inplace::suffix", "INPLACE_SUFFIX"]
      .map((name) => state.text(state.global(name).read()))
      .filter(Boolean);
    const [named, { mode }] = await Promise.all([files.stat(path, false), files.stat(path)]);
    if (!suffix && !isSymlink(named) && named.nlink === 1) return files.write(path, bytes);
    // gawk renames a new file over the name, so other names keep the old content.
    const fresh = `${path}.gawk.${crypto.randomUUID().slice(0, 6)}`;
    await files.write(fresh, bytes);
    await files.setAttributes(fresh, { mode: mode & PERMISSION_BITS });
    if (suffix) await files.link(path, path + state.toOutside(suffix), true);
    await files.rename(fresh, path);
  }
}
