import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Usage } from "../../client/live.ts";
import { formatBytes, plural } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import type { Listings } from "./listings.ts";
import { DownloadDialog, NewFileDialog, UploadDialog } from "./transfers.tsx";
import { FileTree } from "./tree.tsx";

const TOOLS = [
  { name: "New file", icon: "plus", Dialog: NewFileDialog, writes: true },
  { name: "Upload", icon: "upload", Dialog: UploadDialog, writes: true },
  { name: "Download a folder", icon: "download", Dialog: DownloadDialog, writes: false },
] as const;

interface Props {
  listings: Listings;
  file?: string;
  usage?: Usage;
  canWrite: boolean;
}

export function Sidebar({ listings, file, usage, canWrite }: Props): JSX.Element {
  const [folder, setFolder] = useState("/workspace");
  const [tool, setTool] = useState<(typeof TOOLS)[number]>();
  return (
    <aside>
      <header>
        <h2>Files</h2>
        <span class="muted">{usage && `${plural(usage.files, "file")} · ${formatBytes(usage.bytes)}`}</span>
        {TOOLS.filter(({ writes }) => canWrite || !writes).map((one) => (
          <button
            key={one.name}
            type="button"
            class="quiet"
            title={one.name}
            aria-label={one.name}
            onClick={() => setTool(one)}
          >
            <Icon name={one.icon} />
          </button>
        ))}
      </header>
      <FileTree canWrite={canWrite} listings={listings} selected={file} onFolder={setFolder} />
      {tool && <tool.Dialog folder={folder} onClose={() => setTool(undefined)} />}
    </aside>
  );
}
