#!/bin/bash
# Process 1 of the test hosts: init.sh FILES, where FILES holds their etc/ and home/.
# Prints its process id as seen from outside, and ends everything when stdin closes.
set -euo pipefail
umask 022

if (($$ != 1)); then
  echo 'init.sh replaces /etc, so it runs only in namespaces of its own.' >&2
  exit 1
fi
read -r outer_pid _ </proc/self/stat
mount -t proc proc /proc
echo test-host >/proc/sys/kernel/hostname

# Everything is staged first, since the mounts below may hide the checkout and FILES.
staged=$1/../staged
mkdir "$staged"
mount -t tmpfs -o mode=755 tmpfs "$staged"
cp -r "$1/." "$(dirname "$0")/syslog.py" "$staged"
cd "$staged"
chmod -R u=rwX,go=rX .
chmod 400 etc/shadow etc/sudoers etc/doas.conf
for shared in /etc/{alternatives,ld.so.cache,login.defs,os-release,profile,shells,terminfo}; do
  if [[ -e $shared ]]; then cp -a "$shared" etc; fi
done

# A /dev of their own gives the hosts their own syslog socket and terminals.
mkdir -p dev/pts sshd root var/log var/lib/sudo
mkdir -m 1777 tmp var/tmp dev/shm
for device in null zero full random urandom tty; do
  touch "dev/$device"
  mount --bind "/dev/$device" "dev/$device"
done
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

mount -n --rbind "$staged" /run
cd /run
for directory in etc home root dev tmp var/tmp var/log var/lib/sudo; do
  mount -n --rbind "/run/$directory" "/$directory"
done
chmod 700 /root
for home in /home/*; do chown -R "${home##*/}:" "$home"; done

# From OpenSSH 9.8, failed logins and bare probes would get the tests' address refused.
if sshd -G -o PerSourcePenalties=no &>/dev/null; then
  echo 'PerSourcePenalties no' >>/etc/ssh/sshd_config
fi

read -r _ < <(exec python3 -IS /run/syslog.py /var/log/auth.log)
echo "$outer_pid"
# While bash waits for a command it also reaps orphans, as process 1 must.
cat >/dev/null
exit
