/** Git's smart HTTP, in the first version of the protocol, which every server speaks. */
import { Buffer } from "node:buffer";
import { Refusal } from "../../../process/src/errors.ts";
import { type HttpContinuation, type HttpRequest, type HttpResponse, MIB } from "../../../process/src/protocol.ts";
import { unlessKilled } from "../../../process/src/signals.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { cut, fromText, linesOf, toText, trimEnd } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import { walk } from "../history/walk.ts";
import type { Invocation } from "../invocation.ts";
import type { Repository } from "../repository.ts";
import { isOid, NO_OID, type Oid } from "../store/formats.ts";
import { PackBuilder } from "../store/pack-builder.ts";
import { receivePack } from "../store/pack-receiver.ts";
import { isRefName } from "../store/refs.ts";
import type { Address } from "./address.ts";
import { FLUSH, lineOf, PacketReader, packet } from "./packets.ts";
import type { Peer, RefChange } from "./peer.ts";
import { commitsAmong, objectsToSend } from "./reachable.ts";

type Service = "git-upload-pack" | "git-receive-pack";

const [DATA, PROGRESS, ERROR] = [1, 2, 3];
/** A push is one request, which is held in memory and must fit in one message to the workspace. */
const MAX_PUSH_BYTES = 24 * MIB;
const MAX_REFS = 100_000;
/** How many of our latest commits the server hears of, beside those of its own tips that we have. */
const MAX_HAVES = 512;

export class HttpPeer implements Peer {
  readonly refs = new Map<string, Oid>();
  readonly url: string;
  head: string | undefined;
  private base: string;
  private headers: Address["headers"];
  private capabilities: string[] = [];
  private readonly shallow: Oid[] = [];

  private constructor(
    private readonly git: Invocation,
    { url, headers }: Address,
    private readonly service: Service,
  ) {
    this.url = url;
    this.base = toText(trimEnd(url, "/"));
    this.headers = headers;
  }

  static async open(git: Invocation, address: Address, pushing: boolean): Promise<HttpPeer> {
    const peer = new HttpPeer(git, address, pushing ? "git-receive-pack" : "git-upload-pack");
    await peer.discover();
    return peer;
  }

  async fetch(repo: Repository, wants: Oid[], depth: number | undefined, have: Oid[] = []): Promise<void> {
    const { objects } = repo;
    if (this.shallow.length > 0 && depth === undefined)
      throw unsupported("fetching from a shallow repository without --depth");
    const offered = this.offer(["multi_ack_detailed", "ofs-delta", "include-tag", "no-progress"]);
    const lines = wants.map((oid, i) => `want ${oid}${i === 0 ? ` ${offered}` : ""}`);
    for (const oid of objects.shallow) lines.push(`shallow ${oid}`);
    if (depth !== undefined) lines.push(`deepen ${depth}`);
    const tips = await commitsAmong(objects, [...have, ...(await repo.refs.list()).map(([, oid]) => oid)]);
    const advertised = new Set(this.refs.values());
    const haves = new Set(tips.filter((oid) => advertised.has(oid)));
    const limit = haves.size + MAX_HAVES;
    for await (const { oid } of walk(objects, { include: tips, exclude: [] })) if (haves.add(oid).size >= limit) break;
    const packets = (list: string[]): string => list.map((line) => packet(`${line}\n`)).join("");
    const request = packets(lines) + FLUSH + packets([...[...haves].map((oid) => `have ${oid}`), "done"]);

    const reader = await this.post(fromLatin1(request));
    const boundary: string[] = [];
    if (depth !== undefined) for await (const line of reader.lines()) boundary.push(line);
    await receivePack(objects, this.dataOf(reader));
    for (const [word, oid = ""] of boundary.map((line) => line.split(" "))) {
      if (word === "shallow" && isOid(oid)) objects.shallow.add(oid);
      else objects.shallow.delete(oid);
    }
    for (const oid of wants) if (!(await objects.has(oid))) throw fatal("remote did not send all necessary objects");
  }

  async push({ objects }: Repository, changes: RefChange[]): Promise<Map<string, string>> {
    const tips = changes.flatMap(({ to }) => to ?? []);
    const builder = new PackBuilder(objects.disk);
    for (const oid of await objectsToSend(objects, tips, this.refs.values())) {
      await builder.add(oid, await objects.read(oid));
      if (builder.size > MAX_PUSH_BYTES) throw unsupported(`a push of over ${MAX_PUSH_BYTES / MIB} MiB, compressed`);
    }
    const offered = `\0 ${this.offer(["report-status", "quiet"])}`;
    const lines = [
      ...[...objects.shallow].map((oid) => `shallow ${oid}\n`),
      ...changes.map(({ name, from = NO_OID, to = NO_OID }, i) => `${from} ${to} ${name}${i === 0 ? offered : ""}`),
    ];
    const request = fromLatin1(lines.map(packet).join("") + FLUSH);
    const reader = await this.post(tips.length > 0 ? builder.finish(request) : request);
    const report: Buffer[] = [];
    for await (const data of this.dataOf(reader)) report.push(data);
    const rejected = new Map(changes.map(({ name }) => [name, "remote failed to report status"]));
    for await (const line of new PacketReader(piecesOf(report)).lines()) {
      const [word, name = "", ...reason] = line.split(" ");
      if (word === "ok") rejected.delete(name);
      else if (word === "ng") rejected.set(name, reason.join(" "));
      else if (line !== "unpack ok") this.git.warn(`error: remote ${line}`);
    }
    return rejected;
  }

  private offer(wanted: string[]): string {
    if (!this.capabilities.includes("side-band-64k")) throw unsupported("a server without side-band-64k");
    return ["side-band-64k", ...wanted.filter((name) => this.capabilities.includes(name))].join(" ");
  }

  private async discover(): Promise<void> {
    const suffix = `/info/refs?service=${this.service}`;
    const response = await this.send({ url: this.base + suffix, method: "GET", headers: [], followRedirects: true });
    if (!response.headers["content-type"]?.startsWith(`application/x-${this.service}-advertisement`)) {
      throw unsupported(`a server without git's smart HTTP, as at ${this.url}`);
    }
    if (!response.url.endsWith(suffix)) throw fatal("unable to update url base from redirection");
    if (new URL(response.url).origin !== new URL(this.base).origin) this.headers = [];
    this.base = response.url.slice(0, -suffix.length);
    const reader = new PacketReader(this.bodyOf(response));
    for await (const line of reader.lines()) if (!line.startsWith("# service=")) throw fatal("invalid server response");
    for await (const line of reader.lines()) {
      const [ref, capabilities] = cut(line, "\0");
      if (capabilities !== undefined) this.capabilities = capabilities.split(" ");
      const [oid, name = ""] = cut(ref, " ");
      if (oid === "shallow") this.shallow.push(name);
      const isRef = name === "HEAD" || (name.startsWith("refs/") && isRefName(name.replace(/\^\{\}$/, "")));
      if (isOid(oid) && isRef) this.refs.set(name, oid);
      if (this.refs.size > MAX_REFS) throw unsupported(`a remote with over ${MAX_REFS} refs`);
      if (this.git.disk.due(300)) await this.git.disk.rest();
    }
    if (this.capabilities.includes("object-format=sha256")) throw unsupported("SHA-256 repositories");
    this.head = this.capabilities.find((one) => one.startsWith("symref=HEAD:"))?.slice("symref=HEAD:".length);
  }

  private async post(body: Uint8Array): Promise<PacketReader> {
    const { service } = this;
    const headers: Address["headers"] = [
      ["content-type", `application/x-${service}-request`],
      ["accept", `application/x-${service}-result`],
    ];
    const request = { url: `${this.base}/${service}`, method: "POST", headers, body, followRedirects: false };
    return new PacketReader(this.bodyOf(await this.send(request)));
  }

  private async send(request: HttpRequest): Promise<HttpResponse> {
    // Some servers speak the smart protocol only to a client of this name.
    const headers: Address["headers"] = [["user-agent", "git/durable-workspace"], ...request.headers, ...this.headers];
    const response = await this.ask({ ...request, headers, inPieces: true });
    if (response.status === 401) throw fatal(`Authentication failed for '${this.url}'`);
    if (response.status === 404) throw fatal(`repository '${this.url}' not found`);
    if (response.status === 200) return response;
    throw fatal(`unable to access '${this.url}': The requested URL returned error: ${response.status}`);
  }

  private async ask(request: HttpRequest | HttpContinuation): Promise<HttpResponse> {
    const { machine, process } = this.git.call;
    if (!machine.request) throw new Refusal(`this backend has no network, so it cannot reach ${toText(this.url)}`);
    const response = await unlessKilled(machine.request(request), process.signal);
    if ("error" in response) throw fatal(`unable to access '${this.url}': ${fromText(response.error)}`);
    return response;
  }

  private async *bodyOf(first: HttpResponse): AsyncGenerator<Uint8Array> {
    for (let response = first; ; response = await this.ask({ rest: response.rest })) {
      yield response.body;
      if (response.rest === undefined) return;
    }
  }

  /** The first byte of a packet says which of three streams it belongs to. Before them come answers to our haves. */
  private async *dataOf(reader: PacketReader): AsyncGenerator<Buffer> {
    let begun = false;
    for (let flushes = 0; !begun && flushes < 2; flushes++) {
      for await (const data of reader.packets()) {
        const band = data[0] ?? 0;
        begun ||= band <= ERROR;
        if (band === DATA) yield data.subarray(1);
        else if (band === ERROR) throw fatal(`remote error: ${lineOf(data.subarray(1))}`);
        else if (band !== PROGRESS) lineOf(data);
        else for (const line of linesOf(data.toString("latin1", 1))) this.git.warn(`remote: ${line}`);
        if (this.git.disk.due(300 + (data.length >> 3))) await this.git.disk.rest();
      }
    }
  }
}

async function* piecesOf(pieces: Buffer[]): AsyncGenerator<Uint8Array> {
  yield Buffer.concat(pieces);
}
