/** Spans in the platform's traces, which add its own for SQL, R2 and RPC below them. None holds a path or a command. */
import { errorCode } from "./errors.ts";

type Attributes = Record<string, string | number | boolean | undefined>;

/** What a workspace uses of `ctx.tracing`. */
export interface Tracing {
  enterSpan<T>(
    name: string,
    work: (span: { readonly isTraced?: boolean; setAttribute(key: string, value?: Attributes[string]): void }) => T,
  ): T;
}

/** The span lasts until `work` returns, or until its promise settles. */
export type InSpan = <T>(name: string, work: () => T, attributes?: Attributes) => T;

export function spansIn(tracing: Partial<Tracing> | undefined, workspace: string): InSpan {
  if (typeof tracing?.enterSpan !== "function") return (_, work) => work();
  return <T>(name: string, work: () => T, attributes?: Attributes): T =>
    (tracing as Tracing).enterSpan(`workspace ${name}`, (span) => {
      if (span.isTraced === false) return work();
      for (const [key, value] of Object.entries({ name: workspace, ...attributes })) {
        span.setAttribute(`workspace.${key}`, value);
      }
      const fail = (error: unknown): never => {
        span.setAttribute("error.type", errorCode(error) ?? "INTERNAL");
        throw error;
      };
      try {
        const result = work();
        return result instanceof Promise ? (result.catch(fail) as T) : result;
      } catch (error) {
        return fail(error);
      }
    });
}
