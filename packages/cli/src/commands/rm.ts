import { withClient } from "../client/connect.ts";
import { fileRoute, remotePath } from "../client/files.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { CliError, codeOf, usageError } from "../errors.ts";
import { printJson } from "../terminal.ts";

export const rm = defineCommand("rm", "delete files and folders", ["dws rm notes.txt", "dws rm -rf node_modules"])
  .argument("<path...>", "a relative path starts at /workspace")
  .option("-r, --recursive", "delete folders, with all that is in them")
  .option("-f, --force", "ignore a path that does not exist")
  .action(run);

async function run(typed: string[]): Promise<void> {
  const options = optionsOf<{ recursive?: boolean; force?: boolean }>(rm);
  const { recursive, force } = options;
  // An unset shell variable gives an empty path, which would resolve to the whole workspace.
  if (typed.includes("")) throw usageError("a path is empty");
  const paths = typed.map(remotePath);
  await withClient(options, async (client) => {
    for (const path of paths) {
      await client.json("DELETE", fileRoute(path), { query: { recursive, force } }).catch((error: unknown) => {
        if (codeOf(error) !== "EISDIR") throw error;
        throw new CliError("EISDIR", `EISDIR: '${path}' is a directory; pass -r to delete it`);
      });
    }
  });
  if (options.json) await printJson({ removed: paths });
}
