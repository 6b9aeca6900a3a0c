/** A conversation's methods, over HTTP. */
import * as z from "zod";
import { json, readJson, readQuery } from "../../../core/src/route.ts";
import type { Extension, RouteCall } from "../../../workspace/src/index.ts";
import { Conversation, REASON, SEND, TEXT, type Turn } from "./conversation.ts";

const MESSAGE = SEND.extend({ text: TEXT });
const DECISION = z.strictObject({ approved: z.boolean(), reason: REASON });
const CANCEL = z.strictObject({ turn: z.string().optional() });
const WAIT = z.object({ wait: z.stringbool().optional() });
const NOTHING = z.object({});

/** A Worker is not always told that its client has left, and a wait keeps the object awake. */
const MAX_WAIT_MS = 10 * 60_000;

async function report(conversation: Conversation, turn: string, { request }: RouteCall, wait?: boolean): Promise<Turn> {
  if (!wait) return conversation.turn(turn);
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), MAX_WAIT_MS);
  try {
    return await conversation.wait(turn, { signal: AbortSignal.any([patience.signal, request.signal]) });
  } catch (error) {
    if (patience.signal.aborted || request.signal.aborted) return await conversation.turn(turn);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export const agentRoutes =
  (agent: string): Extension =>
  (workspace) => {
    const route = <Query>(
      method: "GET" | "POST",
      path: string,
      query: Parameters<typeof readQuery<Query>>[1],
      handle: (conversation: Conversation, call: RouteCall, query: Query) => Promise<unknown>,
    ) => ({
      method,
      path: `/agents/${agent}/:conversation${path}`,
      // The log asks for `read` and `write` too, since the agent uses them for whoever steers it.
      right: method === "GET" ? ("read" as const) : ("exec" as const),
      async handle(call: RouteCall) {
        const { actor, label } = call.origin;
        const conversation = new Conversation(workspace({ actor, label }, call), call.params.conversation ?? "", {
          agent,
        });
        return json(await handle(conversation, call, readQuery(call.url, query)));
      },
    });
    return [
      route("GET", "", NOTHING, (conversation) => conversation.state()),
      route("GET", "/messages", NOTHING, async (conversation) => ({ messages: await conversation.messages() })),
      route("POST", "/messages", WAIT, async (conversation, call, { wait }) => {
        const { text, id } = await readJson(call.request, MESSAGE);
        return report(conversation, (await conversation.send(text, { id })).turn, call, wait);
      }),
      route("GET", "/turns/:turn", WAIT, (conversation, call, { wait }) =>
        report(conversation, call.params.turn ?? "", call, wait),
      ),
      route("POST", "/approvals/:id", NOTHING, async (conversation, { request, params: { id = "" } }) => {
        const { approved, reason } = await readJson(
          request,
          DECISION.refine((given) => !given.approved || !given.reason, "only a denial takes a reason"),
        );
        await (approved ? conversation.approve(id) : conversation.deny(id, reason));
        return { id, approved };
      }),
      route("POST", "/cancel", NOTHING, async (conversation, { request }) => {
        await conversation.cancel((await readJson(request, CANCEL)).turn);
        return conversation.state();
      }),
    ];
  };
