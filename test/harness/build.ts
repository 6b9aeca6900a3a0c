import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle } from "../../script/build/bundle.mjs";
import { shellModule } from "../../script/build/shell-source.mjs";

/** Tests run the built commands, so dist/ must match the source. Their own Workers reuse the bundled shell. */
export async function setup(): Promise<() => Promise<void>> {
  // Tests compare modes, and their processes inherit this.
  process.umask(0o022);
  await bundle();
  const folder = await mkdtemp(join(tmpdir(), "dws-shell-"));
  process.env.DWS_TEST_SHELL = join(folder, "shell.json");
  await writeFile(process.env.DWS_TEST_SHELL, await shellModule());
  return () => rm(folder, { recursive: true });
}
