import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent } from "../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import type { HttpResponse } from "../../../process/src/protocol.ts";
import { sleep } from "../../../process/src/signals.ts";
import { decodeText, fromLatin1, toLatin1 } from "../../../process/src/text.ts";
import { baseName, readFile } from "./body.ts";
import { CookieJar } from "./cookies.ts";
import { Code, Failure } from "./failure.ts";
import { checkValues, urlsOf } from "./limits.ts";
import { bodyOf, firstHop, type Hop, type Plan, parseUrl, planOf, send } from "./request.ts";
import { checkFormat, type Facts, writeOut } from "./write-out.ts";

const WORTH_RETRYING = new Set([408, 429, 500, 502, 503, 504]);
const LONGEST_WAIT_SECONDS = 600;

function numberOf(call: Call, key: string, fallback: number): number {
  const text = call.args.value(key);
  if (text === undefined) return fallback;
  if (/^(\d+\.?\d*|\.\d+|-1)$/.test(text)) return Number(text);
  throw new ToolError(`option ${key.length > 1 ? "--" : "-"}${key}: expected a proper numerical parameter`);
}

function headOf({ status, statusText, headers }: HttpResponse): string[] {
  const lines = Object.entries(headers).flatMap(([name, value]) => value.split("\n").map((each) => `${name}: ${each}`));
  return [`HTTP/1.1 ${status} ${statusText}`, ...lines, ""].map((line) => `${line}\r\n`);
}

class Transfers {
  private readonly begun = new Set<string>();
  private readonly maxSeconds: number;
  private readonly maxRedirects: number;
  private readonly retries: number;
  private readonly delay: number;

  constructor(
    private readonly call: Call,
    private readonly plan: Plan,
  ) {
    numberOf(call, "connect-timeout", 0);
    this.maxSeconds = numberOf(call, "m", 0);
    this.maxRedirects = numberOf(call, "max-redirs", 50);
    this.retries = numberOf(call, "retry", 0);
    this.delay = numberOf(call, "retry-delay", 0);
  }

  /** `output` is the -o or -O that goes with this URL. */
  async transfer(given: string, output: [string, string | undefined] | undefined): Promise<Facts> {
    const { call } = this;
    for (let tries = 0; ; tries++) {
      const facts: Facts = {
        given,
        url: given,
        method: this.plan.method,
        redirects: 0,
        uploaded: 0,
        downloaded: 0,
        seconds: 0,
      };
      const started = Date.now();
      try {
        const hop = firstHop(call, this.plan, given);
        facts.file = await this.fileFor(hop.url, output);
        await this.follow(hop, facts, started);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        facts.failure = error;
        if (!call.args.has("s") || call.args.has("S")) call.warn(`(${error.code}) ${error.message}`);
      }
      facts.seconds = (Date.now() - started) / 1000;
      const { failure, response } = facts;
      const passing =
        failure?.code === Code.timeout || failure?.code === Code.noHost || WORTH_RETRYING.has(response?.status ?? 0);
      if (tries >= this.retries || !(passing || (failure && call.args.has("retry-all-errors")))) return facts;
      const seconds =
        Number(response?.headers["retry-after"]) || this.delay || Math.min(2 ** tries, LONGEST_WAIT_SECONDS);
      if (!call.args.has("s"))
        call.print(`Warning: Will retry in ${seconds} seconds. ${this.retries - tries} retries left.\n`, 2);
      await call.flush();
      await sleep(1000 * seconds, call.process.signal);
    }
  }

  /** The first write to a name empties the file, unless it `adds` to what this call wrote. */
  async write(name: string, bytes: Uint8Array, adds = false): Promise<void> {
    const { call } = this;
    if (name === "-") return call.print(bytes);
    try {
      await call.flush();
      const file = await call.open(name, adds && this.begun.has(name) ? "append" : "write");
      this.begun.add(name);
      await file.write(bytes, call.process.signal).finally(() => file.release());
    } catch (error) {
      throw error instanceof FileError ? new Failure(Code.cannotWrite, "Failure writing output to destination") : error;
    }
  }

  private async fileFor(url: URL, output: [string, string | undefined] | undefined): Promise<string | undefined> {
    const { args, files } = this.call;
    if (!output || output[1] === "-") return undefined;
    const name = output[1] ?? baseName(url.pathname);
    if (!name) throw new Failure(Code.cannotWrite, "Failed writing received data to disk/application");
    const directory = args.value("output-dir");
    const file = directory === undefined ? name : joinPath(directory, name);
    const missing: string[] = [];
    for (let [above] = splitPath(this.call.path(file)); args.has("create-dirs"); [above] = splitPath(above)) {
      if (await ifPresent(files.stat(above))) break;
      missing.unshift(above);
    }
    for (const path of missing) await files.mkdir(path, 0o750 & ~this.call.process.umask);
    return file;
  }

  private async follow(first: Hop, facts: Facts, started: number): Promise<void> {
    const { call, plan } = this;
    const { args } = call;
    let begun = false;
    const output = async (bytes: Uint8Array): Promise<void> => {
      await this.write(facts.file ?? "-", bytes, begun);
      begun = true;
    };
    for (let hop = first; ; facts.redirects++) {
      Object.assign(facts, { url: hop.url.href, method: hop.method, next: undefined });
      const left =
        this.maxSeconds > 0 ? Math.max(1, Math.ceil(started + 1000 * this.maxSeconds - Date.now())) : undefined;
      const response = await send(call, plan, hop, left);
      const { status, headers } = response;
      Object.assign(facts, { response, uploaded: hop.body?.content.length ?? 0 });
      await this.showHead(response, output);
      const location = status >= 300 && status < 400 ? headers.location : undefined;
      if (location && URL.canParse(location, hop.url.href)) facts.next = new URL(location, hop.url).href;
      if (!location || !args.has("L")) {
        const failure = new Failure(Code.httpError, `The requested URL returned error: ${status}`);
        if (status >= 400 && args.has("f")) throw failure;
        for await (const piece of args.has("I") ? [] : bodyOf(call, response)) {
          facts.downloaded += piece.length;
          await output(piece);
        }
        if (status >= 400 && args.has("fail-with-body")) throw failure;
        return;
      }
      if (facts.redirects === this.maxRedirects) {
        throw new Failure(Code.redirects, `Maximum (${this.maxRedirects}) redirects followed`);
      }
      const url = parseUrl(call, decodeText(fromLatin1(location)), hop.url);
      // A POST becomes a GET, though -X still names the method.
      const drops = hop.body !== undefined && (status === 303 || (status < 303 && !args.has("T")));
      const method = drops ? (args.value("X") ?? "GET") : hop.method;
      hop = { url, method, body: drops ? undefined : hop.body, trusted: url.origin === first.url.origin };
    }
  }

  private async showHead(response: HttpResponse, output: (bytes: Uint8Array) => Promise<void>): Promise<void> {
    const { args } = this.call;
    const lines = headOf(response);
    const dump = args.value("D");
    if (args.has("v")) this.call.print(fromLatin1(lines.map((line) => `< ${line}`).join("")), 2);
    if (dump !== undefined) await this.write(dump, fromLatin1(lines.join("")), true);
    if (args.has("i", "I")) await output(fromLatin1(lines.join("")));
  }
}

async function jarOf(call: Call): Promise<CookieJar | undefined> {
  const names = call.args.values("b").filter((value) => !value.includes("="));
  if (names.length === 0 && !call.args.has("c")) return undefined;
  const jar = new CookieJar();
  for (const name of names) {
    const bytes = await ifPresent(call.readAll(name));
    if (bytes) jar.load(toLatin1(bytes));
  }
  return jar;
}

export async function run(call: Call): Promise<number> {
  const { args } = call;
  checkValues(args);
  const urls = urlsOf(args);
  if (urls.length === 0) throw new ToolError("no URL specified!");
  if (args.has("f") && args.has("fail-with-body"))
    throw new ToolError("You must select either --fail or --fail-with-body, not both.");
  let format = args.value("w") ?? "";
  if (format.startsWith("@"))
    format = decodeText(fromLatin1(await readFile(call, format.slice(1)))).replace(/[\r\n]/g, "");
  checkFormat(format);
  const jar = await jarOf(call);
  const transfers = new Transfers(call, await planOf(call, jar));
  const outputs = args.given.filter(([key]) => key === "o" || key === "O");
  let exitCode = 0;
  for (const [i, url] of urls.entries()) {
    const facts = await transfers.transfer(url, outputs[i]);
    writeOut(call, format, facts);
    exitCode = facts.failure?.code ?? 0;
  }
  const jarName = args.value("c");
  if (jar && jarName !== undefined) {
    await transfers.write(jarName, fromLatin1(String(jar))).catch((error) => {
      if (!(error instanceof Failure)) throw error;
      if (args.has("v")) call.print(`* WARNING: failed to save cookies in ${jarName}\n`, 2);
    });
  }
  return exitCode;
}
