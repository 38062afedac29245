# Runs the command, and then writes its exit status on both streams. It stays until the command's last
# process has gone, since the engine would close the streams otherwise.
watcher=$2 variables=$3 directory=$4
mapfile -td '' words < "/proc/$watcher/fd/3" || exit
trap : HUP INT QUIT TERM
exec 4>&2 2> /dev/null
(
  exec 2>&4 4>&-
  ulimit -x "$mark" && kill -0 "$watcher" && cd -- "$directory" || exit 126
  set -- "${words[@]:variables}"
  export -- "${words[@]:0:variables}" 2> /dev/null
  exec -- "$@"
)
status=$? left=0
signal 0 && { sleep 0.05; signal 0; } && left=1
printf '\036%s%d%03d' "$mark" "$left" "$status"
[[ -t 1 ]] || printf '\036%s%d%03d' "$mark" "$left" "$status" >&4
while signal 0; do sleep 0.5; done
