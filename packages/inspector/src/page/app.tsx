import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hasRight, type Right } from "../../../core/src/rights.ts";
import { Sidebar } from "./files/sidebar.tsx";
import { FileViewer } from "./files/viewer.tsx";
import { Header } from "./header.tsx";
import { Actions } from "./history/actions.tsx";
import { Snapshots } from "./history/snapshots.tsx";
import { nameOf } from "./path-encoding.ts";
import { Review } from "./review/review.tsx";
import { useCan, useProjection, useSession, useVersion } from "./session.ts";
import { onShortcut } from "./shortcuts.ts";
import { Terminals } from "./terminal/terminals.tsx";
import { formatCount, printable } from "./text.ts";
import { Timeline } from "./timeline/timeline.tsx";
import { useHash, useOpenFile } from "./ui/hash.ts";
import { useStore } from "./ui/hooks.ts";
import { fileHash } from "./ui/paths.tsx";
import { Conflicts } from "./views/conflicts.tsx";
import { Memory } from "./views/memory.tsx";
import { Replicas } from "./views/replicas.tsx";
import { Search } from "./views/search.tsx";
import { Storage } from "./views/storage.tsx";

interface Tab {
  name: string;
  key: string;
  /** `place` is what follows the tab's name in the address. */
  View(props: { place: string }): JSX.Element;
  /** Once opened, it stays laid out behind the other views, to keep its place and what is open in it. */
  stays?: true;
  /** It is shown only to those who may do this. */
  right?: Right;
}

const TIMELINE: Tab = { name: "Timeline", key: "1", View: Timeline, stays: true };
const TABS: Tab[] = [
  TIMELINE,
  { name: "Review", key: "r", View: Review, stays: true },
  { name: "Search", key: "s", View: Search, stays: true },
  { name: "Terminal", key: "t", View: Terminals, stays: true, right: "exec" },
  { name: "Snapshots", key: "2", View: Snapshots },
  { name: "Conflicts", key: "3", View: Conflicts },
  { name: "Replicas", key: "4", View: Replicas },
  { name: "Storage", key: "5", View: Storage },
  { name: "Memory", key: "6", View: Memory },
];

const hashOf = ({ name }: Tab): string => `#${name.toLowerCase()}`;

/** These two follow the log by themselves, so that an event does not draw the whole page again. */
function Files({ file }: { file?: string }): JSX.Element {
  return (
    <Sidebar listings={useSession().listings} file={file} usage={useProjection("usage")} canWrite={useCan("write")} />
  );
}

function OpenFile(place: { path: string; line?: number }): JSX.Element {
  return <FileViewer {...place} version={useVersion()} canWrite={useCan("write")} />;
}

function Tabs({ hrefs, current, file }: { hrefs: Map<Tab, string>; current?: Tab; file?: string }): JSX.Element {
  const counts: Record<string, number | undefined> = {
    Timeline: useProjection("execs")?.running.length,
    Conflicts: useStore(useSession().conflicts).open?.length,
    Replicas: useProjection("replicas")?.length,
  };
  return (
    <nav aria-label="Views">
      {[...hrefs].map(([tab, href]) => {
        const { name, key } = tab;
        return (
          <a
            key={name}
            href={href}
            aria-current={tab === current && "page"}
            aria-keyshortcuts={key}
            title={`Press ${key}`}
          >
            {name}
            {counts[name] ? (
              <span class={name === "Conflicts" ? "count conflicts" : "count"}>{formatCount(counts[name])}</span>
            ) : null}
          </a>
        );
      })}
      {file !== undefined && (
        <a class="path" href={fileHash(file)} aria-current="page">
          <span>{printable(nameOf(file))}</span>
        </a>
      )}
    </nav>
  );
}

export function App({ signOut }: { signOut(): Promise<void> }): JSX.Element {
  const hash = useHash();
  const { file, line } = useOpenFile();
  const { allowed } = useSession();
  const tabs = TABS.filter(({ right }) => !right || hasRight(allowed, right));
  const current = hash.startsWith("#file/")
    ? undefined
    : (tabs.find((tab) => `${hash}/`.startsWith(`${hashOf(tab)}/`)) ?? TIMELINE);
  const [places] = useState(() => new Map([[TIMELINE, ""]]));
  if (current?.stays && current !== TIMELINE) places.set(current, hash.slice(hashOf(current).length + 1));
  else if (current) places.set(current, "");
  // A tab leads back to where it was left, and from there to its start.
  const hrefOf = (tab: Tab): string => hashOf(tab) + (tab !== current && places.get(tab) ? `/${places.get(tab)}` : "");
  useEffect(() => {
    addEventListener("keydown", onShortcut);
    return () => removeEventListener("keydown", onShortcut);
  }, []);
  return (
    <Actions>
      <div class="frame" data-view={current?.name}>
        <Header signOut={signOut} />
        <Files file={file} />
        <main>
          <Tabs hrefs={new Map(tabs.map((tab) => [tab, hrefOf(tab)]))} current={current} file={file} />
          <div class="panes">
            {[...places]
              .filter(([tab]) => tab.stays || tab === current)
              .map(([tab, place]) => (
                <div key={tab.name} class="pane" inert={tab !== current}>
                  <tab.View place={place} />
                </div>
              ))}
            {file && (
              <div class="pane">
                <OpenFile key={file} path={file} line={line} />
              </div>
            )}
          </div>
        </main>
      </div>
    </Actions>
  );
}
