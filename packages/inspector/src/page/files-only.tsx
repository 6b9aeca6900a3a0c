/** The page for a grant with paths. The log is closed to it, so it has only the files, which it follows by `/watch`. */
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Listings } from "./files/listings.ts";
import { Sidebar } from "./files/sidebar.tsx";
import { FileViewer } from "./files/viewer.tsx";
import { workspaceName, workspaceUrl } from "./routes.ts";
import { printable, shortPath } from "./text.ts";
import { useOpenFile } from "./ui/hash.ts";
import { Icon } from "./ui/icon.tsx";
import { Empty, Failure } from "./ui/notices.tsx";

const RETRY_MS = 2000;

/** Counts the changes and the connections, and is undefined while there is no connection. */
function useWatch(listings: Listings): number | undefined {
  const [version, setVersion] = useState<number>();
  useEffect(() => {
    let source: EventSource;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let count = 0;
    const heard = (): void => {
      setVersion(++count);
      listings.hear([], true);
    };
    const listen = (): void => {
      source = new EventSource(`${workspaceUrl}/watch?path=/`);
      for (const name of ["open", "change"]) source.addEventListener(name, heard);
      source.addEventListener("error", () => {
        source.close();
        setVersion(undefined);
        // An EventSource does not say why it failed. If the grant has ended, this listing's 401 signs the page out.
        listings.hear([], true);
        timer = setTimeout(listen, RETRY_MS);
      });
    };
    listen();
    return () => {
      clearTimeout(timer);
      source.close();
    };
  }, [listings]);
  return version;
}

interface Props {
  paths: string[];
  canWrite: boolean;
  signOut(): Promise<void>;
}

export function FilesOnly({ paths, canWrite, signOut }: Props): JSX.Element {
  const listings = useMemo(() => new Listings(), []);
  const version = useWatch(listings);
  const { file } = useOpenFile();
  const [error, setError] = useState<unknown>();
  return (
    <div class="frame">
      <header class="top">
        <div class="bar">
          <span class="logo">
            <Icon name="logo" />
          </span>
          <h1>{printable(workspaceName)}</h1>
          <span class={`connection ${version ? "live" : "connecting"}`} role="status">
            {version ? "Live" : "Connecting"}
          </span>
          <button type="button" class="quiet muted" onClick={() => signOut().catch(setError)}>
            Sign out
          </button>
        </div>
        {error !== undefined && <Failure error={error} />}
      </header>
      <Sidebar listings={listings} file={file} canWrite={canWrite} />
      <main>
        {file === undefined ? (
          <Empty icon="folder" title="Choose a file">
            This sign-in shows only {paths.map(shortPath).join(", ")}.
          </Empty>
        ) : (
          <FileViewer key={file} path={file} version={String(version)} canWrite={canWrite} />
        )}
      </main>
    </div>
  );
}
