import { withClient } from "../client/connect.ts";
import { read, remotePath } from "../client/files.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { write } from "../terminal.ts";

export const cat = defineCommand("cat", "print files, byte for byte", ["dws cat package.json"])
  .argument("<path...>", "a relative path starts at /workspace")
  .action(run);

async function run(paths: string[]): Promise<void> {
  await withClient(optionsOf(cat), async (client) => {
    for (const path of paths) {
      for await (const bytes of read(client, remotePath(path))) await write(process.stdout, bytes);
    }
  });
}
