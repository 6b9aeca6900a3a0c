/** The options of `archive.import` and `archive.export`. */
import * as z from "zod";
import { callback } from "../../core/src/options.ts";

const path = z.string();
const flag = z.boolean();

export const IMPORT = z.strictObject({ path, strip: z.int().min(0), owners: flag, state: flag }).partial();
export const EXPORT = z.strictObject({ path, at: z.unknown(), gzip: flag, state: flag, onBehind: callback }).partial();
