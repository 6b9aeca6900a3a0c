import { isDirectory, WORKSPACE } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../../../wsd/src/codec.ts";
import { BaseWorkspace } from "../../src/workspace.ts";
import { localStorage } from "../local-workspace.ts";
import { coreOf } from "./upkeep.ts";

export const open = (storage = localStorage(), options = {}) =>
  new BaseWorkspace({ storage, ...options }, { codec: nativeCodec });

export const bytesOf = async (stream) => Buffer.from(await new Response(stream).arrayBuffer());

/** Everything that the store has below /workspace, but for ids and the times that an archive does not hold. */
export function treeOf(ws, dir = WORKSPACE, prefix = "") {
  const { store } = coreOf(ws);
  return store.dirents.list(dir, "", 100_000).flatMap(({ name, child }) => {
    const { mode, uid, gid, nlink, rdev, mtime, xattrs, content } = store.inode(child);
    const entry = { path: prefix + name, mode, uid, gid, nlink, rdev, mtime, xattrs, content };
    return [entry, ...(isDirectory(entry) ? treeOf(ws, child, `${entry.path}/`) : [])];
  });
}

/** Makes the folder `tree`, with every kind of entry that is hard to archive. */
export const MAKE_TREE = String.raw`
  umask 022; mkdir tree; cd tree
  long=$(printf 'n%.0s' {1..200})
  mkdir -p empty private "$long/$long" 'naïve/日本語' a a.b
  echo hello > plain; : > nothing; seq 150000 > large; echo '#!/bin/sh' > run; chmod 4751 run; chmod 700 private
  echo deep > "$long/$long/$long"; echo x > "naïve/日本語/é$long"; echo y > $'new\nline = %41'
  echo raw > $'not-utf8-\xff'; echo raw > $'\xfe'"$long"
  ln -s plain link; ln -s /nowhere/at/all dangling; ln -s "$long/$long/$long" far; ln -s $'\xfe'"$long" raw-link
  echo shared > a/one; ln a/one a.b/two; ln a/one three; ln "$long/$long/$long" zz; mkfifo pipe
  for block in 1 5 130 131 700 2000 2600; do echo "$block" | dd of=sparse bs=4096 seek="$block" conv=notrunc status=none; done
  truncate -s 12M sparse; truncate -s 5M hole
  setfattr -n user.note -v 0x00ff0a3d plain; setfattr -n 'user.a=b%' -v yes private
  find . -exec touch -h -d '2021-02-03 04:05:06.123456789 UTC' {} +
  touch -d '2300-01-01 UTC' run; touch -d '1960-01-01 UTC' nothing
`;

/** Prints all that the disk has of the folder that it runs in. */
export const DESCRIBE = String.raw`
  export LC_ALL=C
  { find . -mindepth 1 -printf '%p %y %m %n %T@ %l\n'; find . -type f -exec cksum {} +; getfattr -d -e hex plain private; } | sort | cat -v
`;
