#!/bin/sh
# The guest's side of module.bats.
# shellcheck disable=SC2016 # Inner shells expand these.

record unloaded true
step auto-unloaded operf -e cpu-clock:u -o /tmp/auto.opa true
insmod /bin/oparchive.ko
step auto operf -e cpu-clock:u -o auto.opa first

record thirds -g thirds 1
record storm sh -c 'for i in $(seq 20); do first; second; done'
record swap --call-graph=fp restless swap
record map --call-graph=fp restless map
record deep --call-graph=fp restless deep
step kernel operf --sampler=kmod --call-graph=fp -o kernel.opa restless read
step narrow operf32 --sampler=kmod -e cpu-clock:u --call-graph=fp -o narrow.opa thirds32 0.4
[ ! -e /bin/apcs ] || record layouts --call-graph=fp \
	sh -c 'for name in apcs clang-arm clang-thumb gcc-thumb; do $name 0.1; done'

thirds 100 &
bystander=$!
record family sh -c '(sh -c "sleep 0.05; first" &); sleep 0.4
	echo zombies: $(grep -l "^State:.Z" /proc/[0-9]*/status | wc -l)
	sh -c "exec second"; exit 7'
sh -c 'while :; do first; done' &
record attached -p $! --duration 0.6
kill $!
sh -c 'sh -c "echo \$\$ >/tmp/worker; exec thirds32 100"; true' &
await /tmp/worker
record workers -p $! --duration 0.6
kill "$(cat /tmp/worker)"
record system -s --duration 0.3
[ ! -e /proc/self/ns/pid ] || step contained unshare -fp --mount-proc \
	operf --sampler=kmod -e cpu-clock:u -o contained.opa -s --duration 0.3
kill $bystander

step client client
step client32 /bin/narrow/client
record too-fast -F 50000 first
# A long path makes each sample large.
far=/tmp$(for _ in $(seq 15); do printf /%0200d 0; done)
mkdir -p "$far"
cp /bin/thirds "$far"
record behind sh -c 'kill -STOP $PPID; $0 0.4; kill -CONT $PPID' "$far/thirds"

for capability in -1 21 38; do
	step capable-$capability demote $capability \
		operf --sampler=kmod -e cpu-clock:u -o /tmp/capable-$capability.opa first
done
cp /tmp/capable-38.opa .
mv /dev/oparchive /dev/aside
record no-node true
mv /dev/aside /dev/oparchive

mkdir /mnt
mount -t tmpfs none /mnt
cp /bin/restless /mnt
operf --sampler=kmod --call-graph=fp -s -o /tmp/killed.opa &
wait_for_timers 1
kill -STOP $!
/mnt/restless read
/mnt/restless deep
sleep 0.2
step unmount umount /mnt
step live-timers timers
step live-buffers buffers
step unload-in-use rmmod oparchive
kill -KILL $!
wait $! || true
step killed-timers timers
step killed-buffers buffers
rmmod oparchive

reload() {
	for round in $(seq 20); do
		insmod /bin/oparchive.ko &&
			operf --sampler=kmod -e cpu-clock:u -g -o /tmp/reload.opa first &&
			[ "$(buffers)" = 0 ] && rmmod oparchive || return
	done
	echo "$round"
}
step reloads reload
step remains grep oparchive /proc/misc /proc/modules /sys/devices/system/cpu/hotplug/states

control() {
	opcontrol "$@" >&2 || return
	if [ -e /sys/module/oparchive ]; then echo loaded; else echo absent; fi
}
export HOME=/tmp
step init-auto control --session-dir=/tmp/session --event=cpu-clock:u --init
opcontrol --deinit
step init control --sampler=kmod --init
opcontrol --start
thirds 0.2
opcontrol --dump
cp /tmp/session/current.opa daemon.opa
step deinit control --deinit

installed=/lib/modules/$(uname -r)
mkdir -p "$installed" /sbin
ln -s /bin/busybox /sbin/modprobe
mv /bin/oparchive.ko /tmp
step no-module control --init
mv /tmp/oparchive.ko "$installed"
depmod
step modprobe control --init
opcontrol --deinit

[ ! -e /proc/lockdep ] || step leaks leaks
