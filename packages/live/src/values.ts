/** What the live routes give. It imports nothing, so that the client can share it. */

/** An event of the log. A commit's `data` lists paths, as in `GET /events`. */
export interface LiveEvent<Data = unknown> {
  seq: number;
  /** Milliseconds since 1970. */
  time: number;
  kind: string;
  actor?: string;
  label?: string;
  exec?: string;
  key?: string;
  version?: number;
  scope?: string;
  object?: string;
  data: Data;
}

/** A projection's value once every event up to `seq` is folded in. */
export interface Projected<Value = unknown> {
  seq: number;
  value: Value;
  /** Why the projection is stopped. `value` is then the last good one. */
  error?: string;
}

/** A file with several names counts once. */
export interface Usage {
  files: number;
  bytes: number;
}

export interface StorageSeries {
  /** Each point is the last state within a period of this length, which doubles as the series fills. */
  stepMs: number;
  points: (Usage & { time: number })[];
}

export interface ExecSummary {
  id: string;
  command: string;
  backend: string;
  actor?: string;
  label?: string;
  /** When it started. */
  time: number;
  exitCode?: number;
  /** Why it ended with no exit code. */
  error?: string;
  durationMs?: number;
  changeCount?: number;
}

export interface Execs {
  started: number;
  /** Those that ended in anything but exit code 0. */
  failed: number;
  running: ExecSummary[];
  /** The latest that ended, oldest first. */
  recent: ExecSummary[];
}

export interface Conflicts {
  count: number;
  /** The latest, oldest first. */
  recent: { seq: number; time: number; path: string; kept: string; exec?: string }[];
}

export interface ReplicaSummary {
  replica: number;
  backend?: string;
  driver: string;
  host: string;
  since: number;
  cursor: number | null;
  lag: number;
}

export interface TaskSummary {
  id: string;
  description: string;
  state: string;
  /** When it last changed. */
  time: number;
}

export interface BuiltInProjections {
  usage: Usage;
  storage: StorageSeries;
  execs: Execs;
  conflicts: Conflicts;
  replicas: ReplicaSummary[];
  tasks: TaskSummary[];
  title: string | null;
}

/** A client's request for one frame. The object sends nothing that was not asked for. */
export interface Pull {
  /** These three repeat the last frame's `identity`, `through` and `ack`. */
  identity?: string;
  after?: number;
  ack?: string;
  /** The last frame's. Without it the answer comes at once, and holds every projection that is named. */
  tick?: number;
  /** How many events the client can hold. One that is further behind gets the tail of the log. */
  capacity: number;
  projections: string[];
}

/** `tick` orders two values of one sequence, as when a new version has folded the same events. */
export type Pushed = Projected & { tick: number };

export interface Frame {
  /** Changes when the workspace is destroyed, which starts its sequence again. */
  identity: string;
  /** The head of the log. */
  seq: number;
  tick: number;
  ack?: string;
  /** The events after the pull's `after`, up to `through`; or with `tail`, the last ones of the log. */
  events: LiveEvent[];
  through: number;
  tail: boolean;
  /** Those that changed. Null stands for one that is not registered. */
  projections: Record<string, Pushed | null>;
}
