import * as z from "zod";
import { markSchema } from "../../core/src/origin.ts";
import { RIGHTS } from "../../core/src/rights.ts";
import { encodeName, MAX_PATH_BYTES } from "../../dofs/src/index.ts";

const MAX_PATHS = 64;
const MAX_TTL_MS = 3650 * 86_400_000;

const path = z
  .string()
  .regex(/^[^\0]+$/, "expected a path")
  .refine((text) => encodeName(text).length <= MAX_PATH_BYTES, `a path is at most ${MAX_PATH_BYTES} bytes`);

export const GRANT = z.strictObject({
  can: z.array(z.enum(RIGHTS)).min(1, "name at least one right"),
  paths: z.array(path).min(1, "name at least one path, or leave the option out for all").max(MAX_PATHS).optional(),
  actor: markSchema,
  ttlMs: z.number().positive().max(MAX_TTL_MS, "at most ten years"),
});
