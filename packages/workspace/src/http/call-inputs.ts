/**
 * The streams that connections are sending. Each comes as a series of requests, because a browser cannot stream a
 * request's body, and no `fetch` reads a response while it still sends. The next is sent when the last was taken.
 */
import { WorkspaceError } from "../../../core/src/errors.ts";

export class CallInputs {
  private readonly writers = new Map<string, WritableStreamDefaultWriter<unknown>>();
  /** Starts each id, which tells an input that a restart lost from one whose reader has had enough. */
  private run: string | undefined;

  open(): { id: string; stream: ReadableStream<unknown>; drop(): void } {
    this.run ??= crypto.randomUUID();
    const id = `${this.run}/${crypto.randomUUID()}`;
    let drop = (): void => {};
    // With a transformer, workerd makes a standard stream, which passes a cancel on to the writer.
    const { readable, writable } = new TransformStream<unknown, unknown>({
      start(controller) {
        drop = () => controller.error(new WorkspaceError("ABORT_ERR", "the caller did not finish its stream"));
      },
      transform: (piece, controller) => controller.enqueue(piece),
    });
    const writer = writable.getWriter();
    this.writers.set(id, writer);
    void Promise.allSettled([writer.closed]).then(() => this.writers.delete(id));
    return { id, stream: readable, drop: () => drop() };
  }

  /** Resolves once the pieces were read, to whether more are wanted. */
  async write(id: string, pieces: unknown[], end?: "done" | "failed"): Promise<boolean> {
    if (!id.startsWith(`${this.run}/`)) throw new WorkspaceError("UNAVAILABLE", "the workspace has restarted");
    const writer = this.writers.get(id);
    if (!writer) return false;
    const steps = pieces.map((piece) => writer.write(piece));
    if (end === "done") steps.push(writer.close());
    if (end === "failed") steps.push(writer.abort(new WorkspaceError("ABORT_ERR", "the caller's stream failed")));
    // A write fails when the reader has stopped, and the call's own answer says why.
    return (await Promise.allSettled(steps)).every(({ status }) => status === "fulfilled") && !end;
  }
}
