/** The format of -w. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import type { HttpResponse } from "../../../process/src/protocol.ts";
import type { Failure } from "./failure.ts";

/** What is known of one transfer when it has ended. */
export interface Facts {
  given: string;
  url: string;
  method: string;
  response?: HttpResponse;
  /** Where a redirect that was not followed leads. */
  next?: string;
  redirects: number;
  uploaded: number;
  downloaded: number;
  file?: string;
  seconds: number;
  failure?: Failure;
}

const status = ({ response }: Facts): string => String(response?.status ?? 0).padStart(3, "0");

const VARIABLES = new Map<string, (facts: Facts) => string | number | undefined>([
  ["content_type", ({ response }) => response?.headers["content-type"]],
  ["errormsg", ({ failure }) => failure?.message],
  ["exitcode", ({ failure }) => failure?.code ?? 0],
  ["filename_effective", ({ file }) => file],
  ["http_code", status],
  ["method", ({ method }) => method],
  ["num_redirects", ({ redirects }) => redirects],
  ["redirect_url", ({ next }) => next],
  ["response_code", status],
  ["size_download", ({ downloaded }) => downloaded],
  ["size_upload", ({ uploaded }) => uploaded],
  ["time_total", ({ seconds }) => seconds.toFixed(6)],
  ["url", ({ given }) => given],
  ["url_effective", ({ url }) => url],
]);
const ESCAPES: Record<string, string> = { "\\n": "\n", "\\r": "\r", "\\t": "\t", "%%": "%" };
const STREAMS: Record<string, number> = { "%{stdout}": 1, "%{stderr}": 2 };

/** Every second one is a directive. */
const partsOf = (format: string): string[] => format.split(/(%%|%(?:header)?\{[^}%]*\}|\\.)/s);

export function checkFormat(format: string): void {
  const odd = partsOf(format).find(
    (part, i) => i % 2 && part.startsWith("%{") && !STREAMS[part] && !VARIABLES.has(part.slice(2, -1)),
  );
  if (odd) throw new Refusal(`this shell does not have ${odd} in --write-out`);
}

export function writeOut(call: Call, format: string, facts: Facts): void {
  let descriptor = 1;
  for (const [i, part] of partsOf(format).entries()) {
    if (i % 2 === 0 || !part.endsWith("}")) call.print((i % 2 === 1 && ESCAPES[part]) || part, descriptor);
    else if (part.startsWith("%header")) {
      call.print(
        new Headers(facts.response?.headers).get(part.slice(8, -1).replace(/[^\w-]|^$/g, "_")) ?? "",
        descriptor,
      );
    } else if (STREAMS[part]) descriptor = STREAMS[part];
    else call.print(part.startsWith("%") ? String(VARIABLES.get(part.slice(2, -1))?.(facts) ?? "") : part, descriptor);
  }
}
