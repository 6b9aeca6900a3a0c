/** Many operations as one revision. */
import * as z from "zod";
import type { Core } from "../../core/src/core.ts";
import { withPath } from "../../core/src/errors.ts";
import { parseStrictly } from "../../core/src/options.ts";
import {
  type Content,
  EMPTY_CONTENT,
  FsError,
  MAX_EVENT_BYTES,
  type Pin,
  type TreeReader,
} from "../../dofs/src/index.ts";
import { appends, isFileData, toBytes, toCount } from "./arguments.ts";
import { build, extend, resize, wantsPrevious, writing } from "./bytes-in.ts";
import type { Budget, TreeJob } from "./committer.ts";
import { copyJob } from "./copy.ts";
import type { Derivation, Edit } from "./edit.ts";
import { CP_FIELDS, MKDIR_FIELDS, modeField, RM_FIELDS, timeField, WRITE_FIELDS } from "./options.ts";
import { targetOf } from "./paths.ts";
import { removeJob } from "./remove.ts";
import type { BatchOperation, FileData } from "./types.ts";

const MAX_OPERATIONS = 10_000;
const TOO_MANY = `a batch has at most ${MAX_OPERATIONS} operations`;

const path = z.string();
const OPERATION = z.discriminatedUnion("op", [
  z.strictObject({
    op: z.enum(["writeFile", "appendFile"]),
    path,
    data: z.custom<FileData>(isFileData, "expected a string or bytes"),
    ...WRITE_FIELDS,
  }),
  z.strictObject({ op: z.literal("mkdir"), path, ...MKDIR_FIELDS }),
  z.strictObject({ op: z.literal("rm"), path, ...RM_FIELDS }),
  z.strictObject({ op: z.literal("rmdir"), path }),
  z.strictObject({ op: z.enum(["rename", "link"]), from: path, to: path }),
  z.strictObject({ op: z.literal("cp"), from: path, to: path, ...CP_FIELDS }),
  z.strictObject({ op: z.literal("symlink"), target: path, path }),
  z.strictObject({ op: z.literal("chmod"), path, mode: modeField }),
  z.strictObject({ op: z.literal("utimes"), path, atime: timeField, mtime: timeField }),
  z.strictObject({ op: z.literal("truncate"), path, length: z.number().optional() }),
]) as z.ZodType<BatchOperation>;

export const BATCH = z.strictObject({ operations: z.array(OPERATION).max(MAX_OPERATIONS, TOO_MANY) });

type Step = (edit: Edit, budget: Budget) => unknown;

type StoreFile = (path: string, bytes: Uint8Array) => Promise<Content>;

function whole(job: TreeJob, edit: Edit, budget: Budget): void {
  if (job(edit, budget) !== true)
    throw new FsError("E2BIG", "the tree is too large for a batch; use `rm` or `cp` alone");
}

/** Stores the operation's content, and returns the part that runs in the transaction. */
async function prepare({ chunks }: Core, pin: Pin, operation: BatchOperation, store: StoreFile): Promise<Step> {
  switch (operation.op) {
    case "writeFile":
    case "appendFile": {
      const bytes = toBytes(operation.data, operation.encoding);
      const derivation: Derivation = { compute: (base) => extend(chunks, pin, base, [bytes]) };
      const { flag = operation.op === "appendFile" ? "a" : "w" } = operation;
      const source = appends(flag) ? derivation : await store(operation.path, bytes);
      return (edit) => edit.write(operation.path, source, operation);
    }
    case "truncate": {
      const length = toCount("length", operation.length ?? 0);
      const derivation: Derivation = { compute: (base) => resize(chunks, pin, base, length) };
      return (edit) => edit.truncate(operation.path, derivation);
    }
    case "mkdir":
      return (edit) => edit.mkdir(operation.path, operation);
    case "rm":
      return (edit, budget) => whole(removeJob(operation.path, operation), edit, budget);
    case "rmdir":
      return (edit) => edit.rmdir(operation.path);
    case "cp":
      return (edit, budget) => whole(copyJob(operation.from, operation.to, operation), edit, budget);
    case "rename":
    case "link":
      return (edit) => edit[operation.op](operation.from, operation.to);
    case "symlink":
      return (edit) => edit.symlink(operation.target, operation.path);
    case "chmod":
      return (edit) => edit.chmod(operation.path, operation.mode);
    case "utimes":
      return (edit) => edit.utimes(operation.path, operation.atime, operation.mtime);
  }
}

const blame = (error: unknown, operation: BatchOperation): unknown =>
  "path" in operation
    ? withPath(error, operation.op, operation.path)
    : withPath(error, operation.op, operation.from, operation.to);

export async function prepareBatch(
  core: Core,
  pin: Pin,
  input: unknown,
  tree: TreeReader = core.store,
): Promise<(edit: Edit) => void> {
  if (Array.isArray(input) && input.length > MAX_OPERATIONS) throw new FsError("E2BIG", TOO_MANY);
  const parsed = parseStrictly(BATCH, { operations: input });
  if ("problem" in parsed) throw new FsError("EINVAL", parsed.problem);
  const steps: [BatchOperation, Step][] = [];
  const { operations } = parsed.data;
  const files = operations.filter(({ op }) => op === "writeFile").length;
  await writing(core.chunks, { pin }, async (writer) => {
    const store: StoreFile = (path, bytes) => {
      const previous = wantsPrevious(bytes.length, files) ? targetOf(tree, path)?.node.content : undefined;
      return build(writer, EMPTY_CONTENT, 0, [bytes], previous);
    };
    for (const operation of operations) {
      try {
        steps.push([operation, await prepare(core, pin, operation, store)]);
      } catch (error) {
        throw blame(error, operation);
      }
    }
  });
  return (edit) => {
    const budget = { bytes: MAX_EVENT_BYTES };
    for (const [operation, step] of steps) {
      try {
        step(edit, budget);
      } catch (error) {
        throw blame(error, operation);
      }
    }
  };
}
