# Process 1 of a container. It reaps orphans, and stops the container once no command has run for $1
# seconds. Each command announces itself with SIGUSR1.
trap 'SECONDS=0' USR1
trap 'exit 0' TERM
while ((SECONDS < $1)); do
  sleep $(($1 < 10 ? 1 : 10)) &
  while kill -0 $! 2> /dev/null; do wait $!; done
  for process in /proc/[0-9]*; do
    [[ $process == /proc/1 ]] || SECONDS=0
  done
done
