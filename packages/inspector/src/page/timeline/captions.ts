/** One line for an event that has no row of its own design. */
import type { LiveEvent } from "../../client/live.ts";
import { formatDuration, plural, shortPath, startOf } from "../text.ts";
import type { IconName } from "../ui/icon.tsx";

export interface Caption {
  icon: IconName;
  title: string;
  detail?: string;
}

/** The fields of the product's own kinds. Anything may stand in a user's event. */
interface Fields {
  title?: string | null;
  action?: string;
  count?: number;
  description?: string;
  change?: string;
  state?: string;
  tool?: string;
  ok?: boolean;
  path?: string;
  durationMs?: number;
}

const BACKEND_PHASES = { start: "started", stop: "stopped", lost: "was lost", failed: "did not start" };

/** The fields that say most about an event of the loop or its agent, and often about an application's. */
const TELLING = ["type", "phase", "tool", "status", "reason", "text"];
const GIST_CHARACTERS = 120;

function gistOf(data: unknown): string {
  const texts = TELLING.map((name): unknown => Object(data)[name]).filter((value) => typeof value === "string");
  const gist = texts.filter(Boolean).join(" · ");
  return startOf(gist, GIST_CHARACTERS).replace(/\s+/g, " ") + (gist.length > GIST_CHARACTERS ? "…" : "");
}

export function captionOf({ kind, key, data }: LiveEvent): Caption {
  const { title, action, count, description, change, state, tool, ok, path, durationMs } = (data ?? {}) as Fields;
  if (kind === "title") return { icon: "pencil", title: title ? `Titled “${title}”` : "Cleared the title" };
  if (kind === "task") return { icon: "graph", title: `Task: ${description ?? key}`, detail: `${change} · ${state}` };
  if (kind === "dws.backend") {
    const { phase, cause } = data as { phase: keyof typeof BACKEND_PHASES; cause: string };
    return { icon: "dot", title: `Backend ${key} ${BACKEND_PHASES[phase]}`, detail: cause };
  }
  if (kind === "memory") {
    const verb = { commit: "Remembered", purge: "Forgot" }[String(action)];
    return { icon: "graph", title: verb ? `${verb} ${plural(count ?? 0, "fact")}` : "Changed the persona" };
  }
  if (kind === "import") return { icon: "upload", title: `Imported into ${shortPath(path ?? "")}` };
  if (kind === "fork") return { icon: "fork", title: "Forked from another workspace" };
  if (kind === "conflict-withdrawn") {
    return { icon: "check", title: `Both versions of ${shortPath(path ?? "")} came out the same` };
  }
  if (kind === "tool") {
    const detail = ok ? formatDuration(durationMs ?? 0) : "failed";
    return { icon: ok ? "dot" : "cross", title: `Called ${tool} ${path ?? action ?? ""}`, detail };
  }
  // A loop's keys only keep an effect from being logged twice.
  const named = key !== undefined && !kind.startsWith("loop.");
  return { icon: "dot", title: named ? `${kind} ${key}` : kind, detail: gistOf(data) };
}
