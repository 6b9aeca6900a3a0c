/** `[[ text =~ pattern ]]`. */
import { Refusal } from "../../../process/src/errors.ts";
import { fromByteString, toByteString } from "../../../process/src/printf/operands.ts";
import type { Regex } from "../../../regex/src/index.ts";
import type { Pieces } from "../expansion/pieces.ts";
import { remembered } from "../expansion/remembered.ts";
import { IndexedArray } from "../state/arrays.ts";
import type { Shell } from "../state/shell.ts";
import { changeFlags } from "../state/variables.ts";

const BRACKETS = /\\.|\[\^?\]?(?:\[([:.=]).{0,16}?\1\]|[^\]])*(\])?/gs;

const MAX_PATTERN_WORK = 5_000_000;

let engine: typeof import("../../../regex/src/index.ts") | undefined;
/** A slot for each pattern and its options. */
const slotOf = remembered((): { regex?: Regex } => ({}), 16);

/** What was quoted stands for itself. Within brackets it does so already, and a backslash would be a member. */
function sourceOf({ texts, origins, size }: Pieces): string {
  if (size * texts.length > MAX_PATTERN_WORK) throw new Refusal("a regular expression is too long for this shell");
  let source = "";
  for (const [i, text] of texts.entries()) {
    const last = origins[i] === "quoted" ? [...source.matchAll(BRACKETS)].at(-1) : undefined;
    const inBrackets = last?.[0].startsWith("[") && !last[2];
    source += origins[i] === "quoted" && !inBrackets ? text.replace(/[.[\\()*+?{|^$]/g, "\\$&") : text;
  }
  return source;
}

/** Gives the status, and sets `BASH_REMATCH`. */
export async function matchRegex(shell: Shell, subject: string, pattern: Pieces): Promise<number> {
  engine ??= await import("../../../regex/src/index.ts");
  const { Regex, RegexError, groupText } = engine;
  const bytes = !shell.utf8;
  const ignoreCase = shell.options.has("nocasematch");
  const [source = "", text = ""] = [sourceOf(pattern), subject].map((given) => (bytes ? toByteString(given) : given));
  const slot = slotOf(`${bytes} ${ignoreCase} ${source}`);
  try {
    slot.regex ??= new Regex(source, { syntax: "extended", bytes, ignoreCase });
  } catch (error) {
    if (error instanceof RegexError) return 2;
    throw error;
  }
  const match = slot.regex.exec(text);
  shell.due(100 + 10 * text.length);
  const groups = match ? Array.from({ length: slot.regex.groups + 1 }, (_, i) => groupText(text, match, i)) : [];
  const variable = shell.variables.edit("BASH_REMATCH", shell.variables.global);
  variable.value = IndexedArray.of(bytes ? groups.map(fromByteString) : groups);
  changeFlags(variable, "a", "A");
  return match ? 0 : 1;
}
