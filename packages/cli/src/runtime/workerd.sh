#!/bin/sh
# miniflare runs this in place of workerd, to tie workerd's life to the server's.

# Ctrl-C reaches the whole process group, but workerd must stay until the sandboxes have sent their writes.
trap '' INT HUP

# Descriptor 3 is miniflare's control socket. Nothing is ever sent on it, so a read ends when the server does.
{
  read -r _ <&3
  if [ -r /proc/self/stat ]; then
    read -r _ _ _ parent _ </proc/self/stat
  else
    parent=$(exec sh -c 'ps -o ppid= -p "$PPID"')
  fi
  # If workerd went first, its process id may be someone else's by now.
  [ "$parent" -eq $$ ] && kill -KILL $$
} </dev/null >/dev/null 2>&1 &

exec "$DWS_WORKERD" "$@"
