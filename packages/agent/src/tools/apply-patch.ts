import * as z from "zod";
import { leading } from "../bounds.ts";
import { operationsOf } from "../patch/operations.ts";
import { parsePatch } from "../patch/parse.ts";
import { Plan } from "../patch/plan.ts";
import { WHOLE_FILE_BYTES } from "../text/stored.ts";
import { defineTool, newId, textField } from "../tool.ts";
import { untilUncontested } from "./change.ts";

/** What a batch fails with when another writer came between the plan and it. */
const CONTESTED = ["ETAG_MISMATCH", "EEXIST", "ENOTEMPTY", "ENOENT"];

export const applyPatch = defineTool({
  name: "apply_patch",
  access: "destroy",
  description: `Change, add, move and delete several files in one step: all of it applies, or none. Takes a unified diff, as git writes it, or this form:
*** Begin Patch
*** Update File: src/app.py
*** Move to: src/main.py
@@ def greet():
     name = input()
-    print("Hi")
+    print("Hello", name)
*** Add File: notes.txt
+first line
*** Delete File: old.txt
*** End Patch
"Move to" is optional, and so is the text after @@, which names a line above the hunk. Give about three lines of context on each side. Files keep their encoding and line endings. The result's \`undo\` is the input for the undo and diff tools.`,
  input: z.strictObject({ patch: textField.min(1).max(WHOLE_FILE_BYTES) }),
  async run({ patch }, { workspace, budget, signal }) {
    const files = parsePatch(patch);
    const exec = newId("patch");
    return untilUncontested(async () => {
      const plan = new Plan(workspace.fs);
      await plan.take(files);
      const { operations, changes } = await operationsOf(workspace, plan);
      signal?.throwIfAborted();
      await workspace.fs.batch(operations, { exec });
      return {
        changes: leading(changes, budget),
        changeCount: changes.length,
        undo: operations.length > 0 ? { exec } : undefined,
      };
    }, CONTESTED);
  },
  logged: (_, output) => ({ exec: output?.undo?.exec }),
});
