# The command's lifeline. It hands the command over to `run.sh`, passes signals on, and kills what is
# left when its input ends, as it does when the relay is killed. The command and its variables come this
# way because the engine stores what it is asked to run.
kill -USR1 1
words=()
for ((left = $2; left > 0; left--)); do
  IFS= read -rd '' word || exit
  words+=("$word")
done
exec 3< <(printf '%s\0' "${words[@]}")
echo $$
while read -r order; do
  [[ $order == finished ]] && exit
  signal "$order"
done
while signal KILL; do sleep 0.05; done
