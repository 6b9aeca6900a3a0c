import { type ChildProcess, spawn } from "node:child_process";
import { closeSync } from "node:fs";
import type { Log } from "./log.ts";

/**
 * A killed daemon whose thread is blocked on its own mount never finishes dying: it stays a zombie, keeps
 * `/dev/fuse` open, and every caller hangs. Only another process can abort the connection. The pipe stays open too
 * in that case, hence the look at the daemon's state.
 *
 * `read` can time out in the middle of a line. A lost line would leave a pid listed that is later another's.
 * A job may fork while it is being found, so the search goes on until it finds no new process.
 */
const SCRIPT = `
daemon=$1 connection=$2 mount=$3 running=" " line=
while :; do
  IFS= read -r -t 1 piece
  status=$? line=$line$piece piece=
  if [ $status = 0 ]; then
    change=\${line% *} command=\${line#* } line=
    if [ "$change" = + ]; then running="$running$command "; else running=\${running/ $command / }; fi
  elif [ $status -le 128 ]; then
    break
  elif [ -n "$connection" ] && [[ $(< /proc/$daemon/stat) == *") Z "* ]]; then
    control=/sys/fs/fuse/connections
    [ -d $control/$connection ] || mount -t fusectl fusectl $control
    echo 1 > $control/$connection/abort || { exec 4< "$mount"; umount -f "$mount"; }
    break
  fi
done
marks=" " killed=" " found=yes
for command in $running; do
  kill -KILL -- -\${command%:*}
  marks="$marks\${command#*:} "
done
while read -r mark _; do marks="$marks$mark "; done <&3
exec 3<&-
while [ -n "$found" ]; do
  found=
  while IFS="/ " read -r _ _ pid _ _ _ mark _; do
    [[ $marks == *" $mark "* && $killed != *" $pid "* ]] || continue
    kill -KILL $pid
    killed="$killed$pid " found=yes
  done < <(grep -Hs "^Max file locks  *[0-9]" /proc/[0-9]*/limits)
done
`;

/** The daemon has ended the jobs by then, so a watchdog that takes longer is stuck. */
const STOP_MS = 2000;

/** A small process that cleans up if the daemon is killed: it ends commands and their jobs, and unsticks the mount. */
export class Watchdog {
  private readonly child: ChildProcess;
  private readonly gone: Promise<unknown>;

  /**
   * @param connection The number of the mount's FUSE connection, if it has one.
   * @param marks A descriptor of this daemon's file of marks, which this closes.
   */
  constructor(mount: string, connection: number | undefined, marks: number | undefined, log: Log) {
    // With a socket as its input, bash takes itself for a remote shell and would run the user's ~/.bashrc.
    const program = ["--norc", "-c", SCRIPT, "wsd-watchdog"];
    this.child = spawn("bash", [...program, String(process.pid), String(connection ?? ""), mount], {
      cwd: "/",
      env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/bin" },
      detached: true,
      stdio: ["pipe", "ignore", "ignore", marks ?? "ignore"],
    });
    if (marks !== undefined) closeSync(marks);
    const warn = (error: Error): void =>
      log.warn(`no watchdog, so a kill may leave commands running: ${error.message}`);
    this.child.on("error", warn);
    this.child.stdin?.on("error", warn);
    this.gone = new Promise((resolve) => this.child.on("exit", resolve).on("error", resolve));
  }

  watch(shell: number, mark: number): void {
    this.child.stdin?.write(`+ ${shell}:${mark}\n`);
  }

  release(shell: number, mark: number): void {
    this.child.stdin?.write(`- ${shell}:${mark}\n`);
  }

  /** It holds a file in the cache folder, whose disk could not be unmounted if it outlived the daemon. */
  async stop(): Promise<void> {
    this.child.stdin?.end();
    const patience = setTimeout(() => this.child.kill("SIGKILL"), STOP_MS);
    await this.gone;
    clearTimeout(patience);
  }
}
