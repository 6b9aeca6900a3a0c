import * as z from "zod";
import { execFields } from "../../../exec/src/shell/options.ts";

const text = z.string().regex(/^[^\0]*$/, "cannot hold a NUL character");
/** Git would take a word with a dash first for an option. */
const word = z.string().regex(/^[^-\0][^\0]*$/, "cannot be empty or start with a dash");
const line = z.string().regex(/^[^\0\r\n]*$/, "must be one line");
const flag = z.boolean().optional();
const depth = z.int().min(1).optional();
const paths = z.array(text.min(1)).min(1).optional();
const author = z.strictObject({ name: line.min(1), email: line }).optional();
const ref = word.optional();

export const PLACE = z.strictObject({
  dir: execFields.cwd,
  backend: execFields.backend,
  timeoutMs: execFields.timeoutMs,
});
const ONLINE = PLACE.extend({
  auth: z.strictObject({ username: text, password: text }).optional(),
  headers: z.record(z.string().regex(/^[\w-]+$/), line).optional(),
});
const REMOTE = ONLINE.extend({ remote: word.optional(), ref });

export const WORDS = z.array(text).min(1);
export const RUN = ONLINE.extend({ env: execFields.env, stdin: z.string().optional() });
export const INIT = PLACE.extend({ defaultBranch: ref });
export const CLONE = ONLINE.extend({ url: word, ref, depth });
export const FETCH = REMOTE.extend({ depth });
export const PULL = REMOTE.extend({ author, fastForwardOnly: flag });
export const PUSH = REMOTE.extend({ force: flag });
export const ADD = PLACE.extend({ paths });
export const COMMIT = PLACE.extend({ message: text, author, all: flag });
export const DIFF = PLACE.extend({ ref, to: ref, staged: flag, paths });
export const LOG = PLACE.extend({ ref, depth, paths });
export const SHOW = PLACE.extend({ ref, path: text.optional() });
export const CHECKOUT = PLACE.extend({ ref: word, create: flag, force: flag });
export const BRANCH = PLACE.extend({ name: word, startPoint: ref });
