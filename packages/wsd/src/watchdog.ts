import { type ChildProcess, spawn } from "node:child_process";
import type { Log } from "./log.ts";

/**
 * A killed daemon whose thread is blocked on its own mount never finishes dying: it stays a zombie, keeps
 * `/dev/fuse` open, and every caller hangs. Only another process can abort the connection. The pipe stays open too
 * in that case, hence the look at the daemon's state.
 */
const SCRIPT = `
daemon=$1 connection=$2 mount=$3 running=" "
while :; do
  if read -r -t 1 change command; then
    if [ "$change" = + ]; then running="$running$command "; else running=\${running/ $command / }; fi
  elif [ $? -le 128 ]; then
    break
  elif [ -n "$connection" ] && [[ $(< /proc/$daemon/stat) == *") Z "* ]]; then
    control=/sys/fs/fuse/connections
    [ -d $control/$connection ] || mount -t fusectl fusectl $control
    echo 1 > $control/$connection/abort || { exec 3< "$mount"; umount -f "$mount"; }
    break
  fi
done
for command in $running; do
  kill -KILL -- -\${command%:*}
  kill -KILL $(grep -ls "^Max file locks  *\${command#*:} " /proc/[0-9]*/limits | cut -d/ -f3)
done
`;

/** A small process that cleans up if the daemon is killed: it ends running commands and unsticks the mount. */
export class Watchdog {
  private readonly child: ChildProcess;

  /** @param connection The number of the mount's FUSE connection, if it has one. */
  constructor(mount: string, connection: number | undefined, log: Log) {
    this.child = spawn("bash", ["-c", SCRIPT, "wsd-watchdog", String(process.pid), String(connection ?? ""), mount], {
      cwd: "/",
      env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/bin" },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const warn = (error: Error): void =>
      log.warn(`no watchdog, so a kill may leave commands running: ${error.message}`);
    this.child.on("error", warn);
    this.child.stdin?.on("error", warn);
  }

  watch(shell: number, mark: number): void {
    this.child.stdin?.write(`+ ${shell}:${mark}\n`);
  }

  release(shell: number, mark: number): void {
    this.child.stdin?.write(`- ${shell}:${mark}\n`);
  }
}
