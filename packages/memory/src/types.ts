/** The public types of `workspace.memory`. docs/reference/agents.md explains them. */

export interface Triplet {
  subject: string;
  relation: string;
  object: string;
}

export interface Fact extends Triplet {
  /** Milliseconds since 1970. Like `actor` and `label`, it is from the fact's first commit. */
  time: number;
  actor?: string;
  label?: string;
}

export interface RecalledFact extends Fact {
  /** 1 for a fact that touches a match. */
  depth: number;
}

export interface RecallParams {
  /** Plain text. It may be left out if there is a `label`. */
  query?: string;
  depth?: number;
  limit?: number;
  /** Only what was stored under this label. */
  label?: string;
}

export interface RecallResult {
  facts: RecalledFact[];
  /** Set when `limit` left facts out. */
  truncated?: true;
  /** Set when no entity has all the query's words, so that these are the nearest. */
  partial?: true;
}

export interface PurgeFilter extends Partial<Triplet> {
  actor?: string;
  label?: string;
}

export type PersonaOwner = "agent" | "user";
export type TraitValue = string | number | boolean | string[];
export type Persona = Record<PersonaOwner, Record<string, TraitValue>>;
/** Null removes a trait. */
export type TraitChanges = Record<string, TraitValue | null>;

export interface MemoryTask {
  id: string;
  description: string;
  state: string;
  /** The latest of its links. */
  entities: string[];
  /** When it last changed. */
  time: number;
  actor?: string;
  label?: string;
}

export interface MemorySummary {
  facts: number;
  entities: number;
  taskCount: number;
  /** The best-connected entities. */
  top: { name: string; degree: number }[];
  /** Unfinished ones first, then the latest. */
  tasks: MemoryTask[];
  persona: Persona;
}

export interface MemoryApi {
  commit(params: { triplets: Triplet[] }): Promise<{ added: number; known: number }>;
  recall(params: RecallParams): Promise<RecallResult>;
  purge(filter: PurgeFilter): Promise<{ removed: number }>;
  introspect(params?: { limit?: number }): Promise<MemorySummary>;
  personaUpdate(params: {
    attributes: TraitChanges | Partial<Record<PersonaOwner, TraitChanges>>;
    of?: PersonaOwner;
  }): Promise<{ persona: Persona }>;
  personaClear(params?: { attributes?: string[]; of?: PersonaOwner }): Promise<{ persona: Persona }>;
  taskCreate(params: {
    id: string;
    description: string;
    state?: string;
    entities?: string[];
  }): Promise<{ task: MemoryTask }>;
  taskSetState(params: { id: string; state: string }): Promise<{ task: MemoryTask }>;
  taskLinkInfo(params: { id: string; entities: string[] }): Promise<{ task: MemoryTask }>;
  taskDelete(params: { id: string }): Promise<{ deleted: string }>;
  /** Runs an action by the name that the `memory` tool has for it, such as "task_create". */
  run(action: string, params?: unknown): Promise<object>;
}
