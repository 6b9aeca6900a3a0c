/** Who is calling: the owner, or the holder of a grant, either of them perhaps through a browser's cookie. */
import type { Origin } from "../../dofs/src/index.ts";
import { WorkspaceError } from "./errors.ts";
import { type Grant, hasRight, type Need, type Right } from "./rights.ts";
import { accessEnded, type Term, type Terms } from "./terms.ts";

/** Part of a UUID, as in every id that the workspace or a client makes up. Nobody can guess or collide with one. */
const RANDOM_ID = /[0-9a-f]{8}-[0-9a-f]{4}/;

export const forbidden = (detail: string): WorkspaceError => new WorkspaceError("FORBIDDEN", detail);

export class Access {
  /** The end of any of these is the caller's. */
  readonly terms: readonly Term[];

  constructor(
    private readonly clock?: Terms,
    readonly grant?: Grant,
    readonly signIn?: Term,
  ) {
    const terms: Term[] = grant ? [[grant.id, grant.expiresAt]] : [];
    if (signIn) terms.push(signIn);
    this.terms = terms;
  }

  /** Whether its commands must be kept from some of the files, which only the worker shell can do. */
  get isConfined(): boolean {
    return this.grant?.paths !== undefined || !this.has("read") || !this.has("write");
  }

  /** For work that goes on after the browser that started it has signed out. */
  get withoutSignIn(): Access {
    return this.signIn ? new Access(this.clock, this.grant) : this;
  }

  has(right: Right): boolean {
    return !this.grant || hasRight(this.grant, right);
  }

  /** Throws once the caller's time is over. */
  check(): void {
    if (this.terms.length === 0) return;
    this.clock?.closed.throwIfAborted();
    if (this.clock?.isOver(this.terms)) throw accessEnded();
  }

  /** The one check of rights. What names no right is for the owner alone. */
  demand({ right = [], narrows, tokenOnly }: Partial<Need>, what: string): void {
    if (this.terms.length === 0) return;
    this.check();
    if (tokenOnly && this.signIn) throw forbidden(`${what} needs a token; a browser's sign-in is not enough`);
    const { grant } = this;
    if (!grant) return;
    if (!(typeof right === "string" ? hasRight(grant, right) : right.some((one) => hasRight(grant, one)))) {
      const rights = [right].flat();
      if (rights.length === 0) throw forbidden(`${what} names no right, so no grant opens it`);
      throw forbidden(`${what} needs the right "${rights.join('" or "')}", and this grant has ${grant.can.join(", ")}`);
    }
    if (grant.paths && !narrows) throw forbidden(`${what} cannot be kept to paths, so it is closed to this grant`);
  }

  mark(origin: Origin): Origin {
    return this.grant?.actor === undefined ? origin : { ...origin, actor: this.grant.actor };
  }

  /** The stored id of a command that the caller names. A grant with paths can neither find nor take another's. */
  commandId(id: string): string {
    return this.grant?.paths && !RANDOM_ID.test(id) ? `${this.grant.id}/${id}` : id;
  }

  /** The other way round. */
  shownId(id: string): string {
    const prefix = this.grant?.paths && `${this.grant.id}/`;
    return prefix && id.startsWith(prefix) ? id.slice(prefix.length) : id;
  }

  /** What `work` gives, unless the caller's time ends first. */
  during<T>(work: Promise<T>): Promise<T> {
    return this.clock && this.terms.length > 0 ? this.clock.during(this.terms, work) : work;
  }

  /** The same stream, which fails when the caller's time ends. With `lastWords`, it ends with those instead. */
  guard<T>(stream: ReadableStream<T>, lastWords?: (error: Error) => T): ReadableStream<T> {
    if (this.terms.length === 0) return stream;
    const reader = stream.getReader();
    const pull = async (controller: ReadableStreamDefaultController<T>): Promise<void> => {
      try {
        const step = await this.during(reader.read());
        if (step.done) controller.close();
        else controller.enqueue(step.value);
      } catch (error) {
        void Promise.allSettled([reader.cancel()]);
        if (!lastWords || !(error instanceof WorkspaceError)) throw error;
        controller.enqueue(lastWords(error));
        controller.close();
      }
    };
    return new ReadableStream<T>({ pull, cancel: (reason) => reader.cancel(reason) }, { highWaterMark: 0 });
  }
}

export const OWNER = new Access();
