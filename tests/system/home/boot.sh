# shellcheck shell=sh
# Boots a throwaway machine, with systemd as its first process. It runs in new namespaces of every kind but
# the user's. The machine's files are this one's under an overlay in memory, so nothing that it writes is
# kept, except in the folder $1.
set -eu
[ $$ = 1 ]
world=$1
memory=$world/machine
root=$memory/root
mkdir "$memory"
mount -t tmpfs none "$memory"
mkdir "$root" "$memory/changes" "$memory/work"
mount -t overlay none -o "lowerdir=/,upperdir=$memory/changes,workdir=$memory/work" "$root"

for folder in dev run tmp var/tmp var/log etc/systemd/system etc/systemd/user; do
    mount -t tmpfs -o mode=755 none "$root/$folder"
done
chmod 1777 "$root/tmp" "$root/var/tmp"
mkdir -p "$root$world" "$root/dev/pts" "$root/dev/shm"
mount --bind "$world" "$root$world"
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty "$root/dev"
ln -s pts/ptmx "$root/dev/ptmx"
mount -t devpts -o newinstance,ptmxmode=666 none "$root/dev/pts"
mount -t proc none "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro none "$root/sys"
mount -t cgroup2 none "$root/sys/fs/cgroup"

# Only the journal, the bus and logins are started.
system=$root/lib/systemd/system
rm -rf "$system"/*.wants "$root"/lib/systemd/system-generators "$root"/usr/lib/systemd/user/*.wants
printf '[Unit]\nWants=systemd-journald.service dbus.socket systemd-logind.service\n' >"$system/multi-user.target"
printf '[Journal]\nReadKMsg=no\nAudit=no\n' >"$root/etc/systemd/journald.conf"
ln -s /dev/null "$root/etc/systemd/system/modprobe@.service"
ln -s /dev/null "$root/etc/systemd/system/systemd-journald-audit.socket"
tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
# Container images come with this, to keep packages from starting or stopping services.
rm -f "$root/usr/sbin/policy-rc.d"

cd "$root"
pivot_root . mnt
umount -l mnt
exec env -i container=test setpriv --bounding-set -sys_module,-sys_time,-sys_rawio \
    /lib/systemd/systemd --system --unit multi-user.target
