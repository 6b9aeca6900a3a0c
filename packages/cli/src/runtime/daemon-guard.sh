#!/bin/sh
# Usage: daemon-guard.sh PID [MOUNT MARKER]
# Ends the daemon when its own input ends, unless a line first says that the daemon has exited.
# Then it removes the mount point, so that nothing can write to the bare folder, and last the marker.

if ! read -r _; then
  kill -INT "$1"
  # Time to end its commands and journal its writes. It may have no server left to send them to.
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
    kill -0 "$1" || break
    sleep 0.1
  done
  kill -0 "$1" && kill -KILL "$1"
fi

[ $# -eq 3 ] || exit 0
fusermount3 -uz "$2" || umount -l "$2"
rmdir "$2"
rm -f "$3"
