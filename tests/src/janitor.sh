# shellcheck shell=sh
# Waits for standard input to close, then ends every process marked $1 and removes the folder $2.
read -r _

marked() {
    grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits | cut -d/ -f3 | while read -r pid; do
        grep -qs '^State:.[^ZX]' "/proc/$pid/status" && echo "$pid"
    done
}

round=0
while pids=$(marked "$1"); [ -n "$pids" ] && [ "$round" -lt 200 ]; do
    for pid in $pids; do
        # PostgreSQL frees its shared memory on SIGQUIT. SIGKILL would leak it until a reboot.
        if [ "$round" -lt 40 ] && grep -qsx postgres "/proc/$pid/comm"; then
            kill -QUIT "$pid" && kill -CONT "$pid"
        else
            kill -KILL "$pid"
        fi
    done
    round=$((round + 1))
    sleep 0.02
done

if [ -z "$LONGARM_TEST_KEEP" ]; then
    rm -rf "$2" || { chmod -R u+rwX "$2" && rm -rf "$2"; }
fi
