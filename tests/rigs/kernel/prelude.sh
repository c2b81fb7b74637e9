# shellcheck shell=bash disable=SC2034 # The scripts that follow use the variables.
# Stands before every script that runs in the guest.
set -e
cpu=/sys/devices/system/cpu
zone=/sys/class/powercap/intel-rapl:0
hidden=/sys/module/testcpu/parameters

# await COMMAND...: until it succeeds, for at most four minutes.
await() {
  local deadline=$((SECONDS + 240))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "Waited in vain for: $*" >&2 && return 1; }
    read -rt 0.1 <>/run/silence || true # A sleep that starts no process.
  done
}

no_journal() { ! compgen -G '/run/perwatt/journal-*' >/dev/null; }

# show FILE...: prints "NAME VALUE" for those that exist. Starting a program is slow here.
show() {
  local file value
  for file in "$@"; do
    [[ -e $file ]] || continue
    while read -r value; do echo "${file#"$cpu/"} $value"; done <"$file"
  done
}

# heat 1|0: throttles the CPUs to 1.2 GHz through the thermal core, or ends that.
heat() {
  local device states
  for device in /sys/class/thermal/cooling_device*; do
    read -r states <"$device/max_state"
    ((states != 1)) || echo "$1" >"$device/cur_state"
  done
}

# "${alice[@]}" COMMAND... runs it as that user, who is in the group perwatt. So is bob.
alice=(setpriv --reuid 2001 --regid 2001 --groups 2000)
bob=(setpriv --reuid 2002 --regid 2002 --groups 2000)

# join_job NAME CPUS: moves this shell into a cgroup with those CPUs, as a batch system would.
join_job() {
  mkdir -p "/sys/fs/cgroup/$1"
  echo "$2" >"/sys/fs/cgroup/$1/cpuset.cpus"
  echo "$BASHPID" >"/sys/fs/cgroup/$1/cgroup.procs"
}

# hold COMMAND...: starts perwatt's COMMAND on a program that waits, and returns once that runs.
hold() {
  ready=/tmp/ready-$BASHPID-$RANDOM
  "$@" -- sh -c ": >$ready; read -r _ <>/run/silence" >/tmp/held.log 2>&1 &
  held=$!
  await is_held_or_gone
  [[ -e $ready ]] || { cat /tmp/held.log >&2 && return 1; }
}

is_held_or_gone() { [[ -e $ready || ! -e /proc/$held ]]; }

# processes_named NAME: prints their numbers.
processes_named() {
  local file name
  for file in /proc/[0-9]*/comm; do
    { read -r name <"$file"; } 2>/dev/null || continue
    [[ $name != "$1" ]] || echo "${file//[^0-9]/}"
  done
}

# kill_with_children PID: takes the watchdog too, as a batch system may.
kill_with_children() {
  local children
  kill -STOP "$1"
  read -ra children <"/proc/$1/task/$1/children" || true
  kill -KILL "${children[@]}" "$1"
  wait "$1" || true
}
