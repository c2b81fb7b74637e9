# shellcheck shell=bash
# Runs the stages of a check, each with a log of its own, and ends with the causes of failures.

logs=build/logs
rm -rf "$logs"
mkdir -p "$logs"

logged() { (set -e && "${@:2}") >"$1" 2>&1; }

# stage NAME COMMAND...: prints one line with the outcome. Stages may run side by side.
stage() {
  local name=$1 status times TIMEFORMAT='%0R s, with %0U + %0S s of CPU time'
  shift
  # Bash would ignore `set -e` within a command that an `if` tests.
  set +e
  times=$({ time logged "$logs/$name.log" "$@"; } 2>&1)
  status=$?
  set -e
  if ((status == 0)); then
    printf 'ok      %-16s %s\n' "$name" "$times"
  else
    printf 'FAILED  %-16s %s\n' "$name" "$times"
    echo "$name" >>"$logs/failed"
  fi
}

has_passed() { ! grep -qsx "$1" "$logs/failed"; }

# Gives this shell and its children only the CPU time that all else leaves.
become_idle() { chrt --idle --pid 0 "$BASHPID"; }

# Exits if a stage has failed. The shortest account comes last, where it is sure to be seen.
stop_at_failures() {
  local name
  local cause='^(FAILED|ERROR)|(error|Error|Sanitizer)[: ]|: Failure|\*\*\*(Failed|Timeout|Exception)'
  [[ -f $logs/failed ]] || return 0
  while read -r name; do
    printf '\n==== The end of %s\n' "$logs/$name.log"
    grep -Ev '^\[[0-9/ %]+\] | Passed | Start +[0-9]+:' "$logs/$name.log" | tail -n 70 | cut -c -300 || true
  done <"$logs/failed"
  while read -r name; do
    printf '\n==== %s failed\n' "$name"
    grep -E "$cause|^E  " "$logs/$name.log" | tail -n 15 | cut -c -300 || true
  done <"$logs/failed"
  exit 1
}
