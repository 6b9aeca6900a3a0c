/** Turns any failure into a bounded message that tells a model what to try next. */
import type { z } from "zod";
import { type ErrorCode, errorCode } from "../../core/src/errors.ts";
import { shorten } from "./bounds.ts";
import { nearMatches } from "./paths.ts";
import { ToolError, type ToolWorkspace } from "./tool.ts";

const MAX_MESSAGE = 1500;

const ADVICE: Partial<Record<ErrorCode, string>> = {
  ENOENT: "Check the path with list or find.",
  EISDIR: "That is a directory; list shows what it holds.",
  ENOTDIR: "That path, or a part of it, is a file; read shows it.",
  ETAG_MISMATCH: "Something else keeps changing the file, so nothing was written. Read it again.",
  ENOSPC: "Delete files that are no longer needed.",
  UNKNOWN_BACKEND: "Give another `backend`, or leave it out.",
  BACKEND_UNAVAILABLE: "Nothing ran. Try again, or use another backend.",
  OUTCOME_UNKNOWN: "Read the file, or use diff, to see whether it was.",
  BACKEND_LOST: "The command may have done part of its work. Check with diff before running it again.",
};

export function inputRefusal(tool: string, { issues }: z.ZodError): ToolError {
  const problems = issues.slice(0, 5).map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  const detail = `the input of ${tool} is not valid (${problems.join("; ")}). Nothing was done; correct it and call again.`;
  return new ToolError("BAD_REQUEST", shorten(detail, MAX_MESSAGE));
}

export function refusal(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  const code = errorCode(error) ?? (error instanceof Error && error.name === "AbortError" ? "ABORT_ERR" : "INTERNAL");
  const message = error instanceof Error ? error.message : String(error);
  const detail = shorten(message.replace(new RegExp(`^(WorkspaceError: )?${code}: `), ""), MAX_MESSAGE);
  // An unknown snapshot or checkpoint is ENOENT too, and says enough itself.
  const advice = code === "ENOENT" && !detail.includes("no such file") ? undefined : ADVICE[code];
  return new ToolError(code, advice ? `${detail}. ${advice}` : detail, { cause: error });
}

/** Adds what a missing `path` or `cwd` of a call's input may have meant. */
export async function withNearMatches(failure: ToolError, input: unknown, { fs }: ToolWorkspace): Promise<ToolError> {
  const { path, cwd } = (input ?? {}) as { path?: unknown; cwd?: unknown };
  const given = path ?? cwd;
  if (failure.code !== "ENOENT" || typeof given !== "string" || given.startsWith("exec://")) return failure;
  // The search is a courtesy. If it fails, as it may under a narrow grant, the first failure is the one to report.
  const near = await nearMatches(fs, given).catch(() => undefined);
  if (!near) return failure;
  const detail = failure.message.slice("ENOENT: ".length).replace(` ${ADVICE.ENOENT}`, "");
  return new ToolError("ENOENT", `${detail.replace(/\.?$/, ".")} ${near}`, { cause: failure.cause });
}
