import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { FileTree } from "./files/tree.tsx";
import { FileViewer } from "./files/viewer.tsx";
import { Header } from "./header.tsx";
import { Actions } from "./history/actions.tsx";
import { Snapshots } from "./history/snapshots.tsx";
import { useProjection, useSession, useVersion } from "./session.ts";
import { formatBytes, formatCount, plural, printable } from "./text.ts";
import { Timeline } from "./timeline/timeline.tsx";
import { useHash, useOpenFile } from "./ui/hash.ts";
import { fileHash } from "./ui/paths.tsx";
import { Conflicts } from "./views/conflicts.tsx";
import { Memory } from "./views/memory.tsx";
import { Replicas } from "./views/replicas.tsx";
import { Storage } from "./views/storage.tsx";

const VIEWS = { Snapshots, Conflicts, Replicas, Storage, Memory };
const TABS = ["Timeline", ...Object.keys(VIEWS)];

const hashOf = (tab: string): string => `#${tab.toLowerCase()}`;

function onShortcut(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  const tab = TABS[Number(event.key) - 1];
  if (tab) location.hash = hashOf(tab);
  else if (event.key === "f") document.querySelector<HTMLElement>(".tree")?.focus();
  else if (event.key === "/") {
    location.hash = hashOf("Timeline");
    const focus = (): void => {
      const input = document.getElementById("command");
      if (!input?.closest("[inert]")) input?.focus();
      else if (location.hash === hashOf("Timeline")) requestAnimationFrame(focus);
    };
    focus();
  } else return;
  event.preventDefault();
}

function Tabs({ current, file }: { current?: string; file?: string }): JSX.Element {
  const counts: Record<string, number | undefined> = {
    Timeline: useProjection("execs")?.running.length,
    Conflicts: useProjection("conflicts")?.count,
    Replicas: useProjection("replicas")?.length,
  };
  return (
    <nav aria-label="Views">
      {TABS.map((tab, index) => (
        <a key={tab} href={hashOf(tab)} aria-current={tab === current && "page"} title={`Press ${index + 1}`}>
          {tab}
          {counts[tab] ? <span class={`count ${tab.toLowerCase()}`}>{formatCount(counts[tab])}</span> : null}
        </a>
      ))}
      {file !== undefined && (
        <a class="path" href={fileHash(file)} aria-current="page">
          {printable(file.slice(file.lastIndexOf("/") + 1))}
        </a>
      )}
    </nav>
  );
}

function Sidebar({ file }: { file?: string }): JSX.Element {
  const usage = useProjection("usage");
  return (
    <aside>
      <header>
        <h2>Files</h2>
        {usage && (
          <span class="muted">
            {plural(usage.files, "file")} · {formatBytes(usage.bytes)}
          </span>
        )}
      </header>
      <FileTree listings={useSession().listings} selected={file} />
    </aside>
  );
}

const OpenFile = ({ path }: { path: string }): JSX.Element => <FileViewer path={path} version={useVersion()} />;

export function App({ signOut }: { signOut(): Promise<void> }): JSX.Element {
  const hash = useHash();
  const file = useOpenFile();
  const [tab, View] = Object.entries(VIEWS).find(([name]) => hashOf(name) === hash) ?? [];
  const current = file === undefined ? (tab ?? "Timeline") : undefined;
  useEffect(() => {
    addEventListener("keydown", onShortcut);
    return () => removeEventListener("keydown", onShortcut);
  }, []);
  return (
    <Actions>
      <div class="frame">
        <Header signOut={signOut} />
        <Sidebar file={file} />
        <main>
          <Tabs current={current} file={file} />
          <div class="panes">
            {/* It stays laid out behind the other views, to keep its place and what is open in it. */}
            <div class="pane" inert={current !== "Timeline"}>
              <Timeline />
            </div>
            {current !== "Timeline" && (
              <div class="pane">
                {file !== undefined && <OpenFile key={file} path={file} />}
                {View && <View />}
              </div>
            )}
          </div>
        </main>
      </div>
    </Actions>
  );
}
