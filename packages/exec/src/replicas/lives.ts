/** Each backend's daemon from its start to its end: the events that tell of it, and the time that it was up. */
import type { Core } from "../../../core/src/core.ts";
import { GRACE_MS } from "./channel.ts";

/** The data of a `dws.backend` event. Its key is the backend's id. */
export interface BackendEvent {
  backend: string;
  /** "lost" is an end that nobody asked for, and "failed" a start that did not come about. */
  phase: "start" | "stop" | "lost" | "failed";
  cause: string;
  /** With "start", how long the launch took. With "stop" and "lost", how long it was up. */
  durationMs?: number;
}

interface Life {
  backend: string;
  replica: number;
  since: number;
  /** The workspace starts this backend's machine, so its time is metered. */
  owned: boolean;
}

const KIND = "dws.backend";
const LIVES = "backends-up";

export class BackendLives {
  /** The backends whose machines the workspace starts. */
  readonly owned = new Set<string>();
  /** By backend, when the launch that is under way began. */
  readonly launching = new Map<string, number>();
  /** By backend, why the workspace has told its daemon to stop. */
  readonly stopping = new Map<string, string>();
  private lives: Life[];
  private readonly absent = new Map<string, { since: number; timer: ReturnType<typeof setTimeout> }>();

  /** @param connected The backends whose sockets lasted until the object woke. */
  constructor(
    private readonly core: Core,
    connected: readonly (string | undefined)[],
  ) {
    const { store } = core;
    this.lives = store.meta.get<Life[]>(LIVES) ?? [];
    // After a crash, the last event is the last that is known of the others.
    for (const { backend } of this.lives) {
      this.away(backend, connected.includes(backend) ? store.now() : store.events.lastTime());
    }
  }

  /** The time of the owned backends that are still up, which the meter gets when they end. */
  get openMs(): number {
    return this.lives.reduce((sum, life) => sum + (life.owned ? this.upMs(life) : 0), 0);
  }

  attached(backend: string, replica: number): void {
    const last = this.find(backend);
    if (last?.replica === replica) return;
    if (this.absent.has(backend)) this.end(backend, "lost", "its daemon went away, and a new one has come");
    else this.end(backend, "stop", "a newer daemon took its place");
    const [since, launchedAt] = [this.core.store.now(), this.launching.get(backend)];
    const how =
      launchedAt === undefined
        ? { cause: "a daemon attached" }
        : { cause: "the workspace started it", durationMs: since - launchedAt };
    this.stopping.delete(backend);
    this.record({ backend, phase: "start", ...how }, [
      ...this.lives,
      { backend, replica, since, owned: this.owned.has(backend) },
    ]);
  }

  /** Its socket is gone. It is lost unless it dials again soon. */
  away(backend: string, since = this.core.store.now()): void {
    if (!this.find(backend) || this.absent.has(backend)) return;
    const expire = (): void => {
      try {
        this.end(backend, "lost", `its daemon's socket closed, and it did not dial again in ${GRACE_MS / 1000} s`);
      } catch (error) {
        this.core.log(`the loss of backend "${backend}" could not be recorded`, error);
      }
    };
    this.absent.set(backend, { since, timer: setTimeout(expire, GRACE_MS) });
  }

  back(backend: string): void {
    const absence = this.absent.get(backend);
    if (absence) clearTimeout(absence.timer);
    this.absent.delete(backend);
  }

  /** A daemon has closed its socket in good order. */
  stopped(backend: string, replica: number | undefined): void {
    if (this.find(backend)?.replica !== replica) return;
    this.end(backend, "stop", this.stopping.get(backend) ?? "its daemon was stopped from outside, as by SIGTERM");
  }

  /** Does nothing if the backend is not up. */
  end(backend: string, phase: "stop" | "lost", cause: string): void {
    const life = this.find(backend);
    if (!life || this.core.closed.aborted) return;
    const durationMs = this.upMs(life);
    this.back(backend);
    if (life.owned) this.core.meter.addBackendTime(durationMs);
    const others = this.lives.filter((other) => other !== life);
    this.record({ backend, phase, cause, durationMs }, others);
  }

  /** For a start that failed, and for a loss on a backend that has no daemon. */
  tell(event: BackendEvent): void {
    if (!this.core.closed.aborted) this.record(event, this.lives);
  }

  close(): void {
    for (const backend of this.absent.keys()) this.back(backend);
  }

  private find(backend: string): Life | undefined {
    return this.lives.find((life) => life.backend === backend);
  }

  private upMs({ backend, since }: Life): number {
    return Math.max(0, (this.absent.get(backend)?.since ?? this.core.store.now()) - since);
  }

  private record(data: BackendEvent, lives: Life[]): void {
    const { store, log } = this.core;
    const { backend, phase, cause } = data;
    store.sql.transaction(() => {
      if (lives !== this.lives) store.meta.set(LIVES, lives);
      // A fork that is half copied has no log yet.
      if (!store.importing) store.events.append({ kind: KIND, key: backend, data });
    });
    this.lives = lives;
    if (phase === "lost") log(`backend "${backend}" was lost: ${cause}`);
    if (phase === "failed") log(`backend "${backend}" did not start: ${cause}`);
  }
}
