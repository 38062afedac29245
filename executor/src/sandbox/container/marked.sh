# A command's processes carry a random mark as their limit on file locks, which Linux does not enforce.
# Unlike a parent, a session or a variable, it is inherited through whatever a daemon does.
mark=$1

# Sends the signal $1 to them all, and fails if there are none.
signal() {
  local file limits found=1
  for file in /proc/[0-9]*/limits; do
    limits=
    read -rd '' limits < "$file"
    [[ $limits == *" $mark "* ]] && kill "-$1" "${file//[!0-9]/}" && found=0
  done 2> /dev/null
  return $found
}

