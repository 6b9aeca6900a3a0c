/** The user's side of an agent. It only appends and reads events, so it works on a stub and a connection too. */
import type { ModelMessage } from "ai";
import * as z from "zod";
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { printable } from "../../../core/src/event-group.ts";
import { abortSignal, checkOptions, checkValue } from "../../../core/src/options.ts";
import type { WorkspaceApi } from "../../../workspace/src/index.ts";
import { type Budget, budgetName } from "../ledger.ts";
import { NAME } from "../plan.ts";
import { AgentEvents, type DataOf, MAX_REASON, type TokenUsage } from "./events.ts";
import { type ConversationState, MAX_TURNS, type OpenTurn, stateName } from "./state.ts";
import { DEFAULT_HISTORY_CHARACTERS, readTranscript } from "./transcript.ts";

const FIRST_POLL_MS = 20;
const LAST_POLL_MS = 500;

export const TEXT = z.string().regex(/\S/, "must not be empty").max(1_000_000);
export const SEND = z.strictObject({ id: printable(128).optional() });
export const REASON = z.string().max(MAX_REASON).optional();
const WAIT = z.strictObject({ signal: abortSignal });
const HISTORY = z.strictObject({ maxCharacters: z.int().min(0).default(DEFAULT_HISTORY_CHARACTERS) });

export interface Turn {
  /** The label of all that it changes. */
  turn: string;
  status: "queued" | "running" | "waiting" | "stopped" | "done" | "failed" | "cancelled";
  /** The answer. */
  text?: string;
  /** Why it failed or is stopped. */
  reason?: string;
  steps: number;
  usage: TokenUsage;
  /** The calls that wait for a person. */
  approvals: DataOf<"ask">[];
}

export class Conversation {
  private readonly events: AgentEvents;
  /** Messages keep the order of the calls, even if nobody awaits them. */
  private sending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly workspace: Pick<WorkspaceApi, "events" | "projections">,
    readonly name: string,
    options?: { agent?: string },
  ) {
    checkValue("a conversation's name", printable(256), name);
    const { agent } = checkOptions("Conversation", z.strictObject({ agent: NAME.default("agent") }), options);
    this.events = new AgentEvents(agent);
  }

  /** Starts a turn, or queues it behind those under way. Sending one `id` again gives the same turn. */
  async send(text: string, options?: { id?: string }): Promise<{ turn: string }> {
    checkValue("the message", TEXT, text);
    const { id } = checkOptions("send", SEND, options);
    const work = () => this.enqueue(text, id);
    const sent = this.sending.then(work, work);
    this.sending = sent;
    return sent;
  }

  async turn(turn: string): Promise<Turn> {
    const found = await this.find(checkValue("the turn", printable(256), turn));
    if (!found)
      throw new WorkspaceError("NOT_FOUND", `the conversation ${JSON.stringify(this.name)} has no turn "${turn}"`);
    return found;
  }

  /** Resolves once the turn is over, or cannot go on without a person. It polls, so a restart does not break it. */
  async wait(turn: string, options?: { signal?: AbortSignal }): Promise<Turn> {
    const { signal } = checkOptions("wait", WAIT, options);
    for (let ms = FIRST_POLL_MS; ; ms = Math.min(LAST_POLL_MS, ms * 1.5)) {
      signal?.throwIfAborted();
      const found = await this.turn(turn);
      if (found.status !== "queued" && found.status !== "running") return found;
      await new Promise((resolve) => setTimeout(resolve, ms));
    }
  }

  /** The unfinished turns, and the tokens that all turns have used. */
  async state(): Promise<{ turns: Turn[]; usage: TokenUsage }> {
    const { turns, usage } = await this.read();
    return { turns: await Promise.all(turns.map((turn, place) => this.describe(turn, place))), usage };
  }

  /** The latest turns, as the model is sent them. */
  async messages(options?: { maxCharacters?: number }): Promise<ModelMessage[]> {
    const { maxCharacters } = checkOptions("messages", HISTORY, options);
    const current = (await this.read()).turns[0]?.turn;
    return (await readTranscript(this.workspace, this.events, { scope: this.name, current, maxCharacters })) ?? [];
  }

  approve(id: string): Promise<void> {
    return this.decide({ id, approved: true });
  }

  /** The model is told, with the reason, and the turn goes on. */
  async deny(id: string, reason?: string): Promise<void> {
    return this.decide({ id, approved: false, reason: checkValue("the reason", REASON, reason) });
  }

  /** One turn, or all that are unfinished. A turn that is over stays as it is. */
  async cancel(turn?: string): Promise<void> {
    if (turn === undefined) await this.read();
    else await this.turn(turn);
    await this.workspace.events.append(this.events.make("cancel", { turn }, { scope: this.name }));
  }

  private async enqueue(text: string, id: string | undefined): Promise<{ turn: string }> {
    const { workspace, events, name: scope } = this;
    const key = id === undefined ? undefined : `${scope.length} ${scope} ${id}`;
    const firstCopy = async () => {
      if (key === undefined) return undefined;
      const [first] = (await workspace.events.query({ kind: events.kind("message"), key, limit: 1 })).events;
      if (!first || events.read("message", first)?.text === text) return first;
      throw new WorkspaceError("EEXIST", `the id "${id}" belongs to a different message; give this one its own`);
    };
    const known = await firstCopy();
    if (known) return { turn: events.turnOf(known) };
    const busy = new WorkspaceError(
      "EBUSY",
      `a conversation holds at most ${MAX_TURNS} unfinished turns; wait, or cancel some`,
    );
    if ((await this.read()).turns.length >= MAX_TURNS) throw busy;
    const receipt = await workspace.events.append(events.make("message", { text }, { scope, key }));
    const turn = events.turnOf((await firstCopy()) ?? receipt);
    // Other senders may have taken the last places meanwhile.
    if (!(await this.find(turn))) throw busy;
    return { turn };
  }

  private async decide(decision: DataOf<"decision">): Promise<void> {
    const { workspace, events, name: scope } = this;
    const [turn] = (await this.read()).turns;
    const id = checkValue("the call's id", printable(128), decision.id);
    if (turn?.ending || !turn?.calls.some((call) => call.id === id && call.awaitsApproval)) {
      throw new WorkspaceError("NOT_FOUND", `no call "${id}" is waiting for approval`);
    }
    await workspace.events.append(events.make("decision", decision, { scope, key: id }));
    // Two people may answer at once, and the first counts.
    const [first] = (await workspace.events.query({ kind: events.kind("decision"), key: id, limit: 1 })).events;
    if (events.read("decision", first)?.approved === decision.approved) return;
    throw new WorkspaceError(
      "EEXIST",
      `someone else has just ${decision.approved ? "denied" : "approved"} the call "${id}"`,
    );
  }

  private async find(turn: string): Promise<Turn | undefined> {
    const { workspace, events } = this;
    const { turns } = await this.read();
    const place = turns.findIndex((open) => open.turn === turn);
    if (turns[place]) return this.describe(turns[place], place);
    const event = await workspace.events.latest({ kind: events.kind("end"), key: turn });
    const end = event?.scope === this.name ? events.read("end", event) : undefined;
    return end && { turn, ...end, approvals: [] };
  }

  private async describe({ turn, steps, usage, calls, ending, dropped }: OpenTurn, place: number): Promise<Turn> {
    const { workspace, events, name: scope } = this;
    const common = { turn, steps, usage, approvals: [] };
    if (dropped) return { ...common, status: "cancelled" };
    const { stopped } = (await workspace.projections.get<Budget>(budgetName(events.agent), { scope })).value;
    if (stopped !== undefined) return { ...common, status: "stopped", reason: stopped };
    if (place > 0) return { ...common, status: "queued" };
    const waiting = new Set(calls.filter(({ awaitsApproval }) => awaitsApproval && !ending).map(({ id }) => id));
    if (waiting.size === 0) return { ...common, status: "running" };
    const reply = events.read("reply", await workspace.events.latest({ scope, kind: events.kind("reply") }));
    const approvals = (reply?.calls ?? [])
      .filter(({ id }) => waiting.has(id))
      .map(({ id, tool, input }) => ({ id, tool, input }));
    return { ...common, status: calls[0]?.awaitsApproval ? "waiting" : "running", approvals };
  }

  private async read(): Promise<ConversationState> {
    const { agent } = this.events;
    const { value, error } = await this.workspace.projections
      .get<ConversationState>(stateName(agent), { scope: this.name })
      .catch((cause: unknown) => {
        if (errorCode(cause) !== "NOT_FOUND") throw cause;
        throw new WorkspaceError(
          "NOT_FOUND",
          `this workspace has no agent "${agent}"; give it what defineAgent returns`,
        );
      });
    if (error === undefined) return value;
    throw new WorkspaceError("EIO", `the conversation ${JSON.stringify(this.name)} cannot be read: ${error}`);
  }
}
