#!/bin/bash
# The readiness probe: aerospike-ready.sh PORT joined|listening
# Running pods get new versions of this file, so it must work with every earlier pod template.
#
# The disruption budget counts ready pods, so a server that has just started is not ready until it
# has its partitions, or until the operator permits it. That is asked once for each start: a later
# migration must not empty the cluster's Services. With `listening`, the server cannot be asked
# anything, since bash has neither TLS nor a login.
set -eu

port=$1
awaited=$2
root=${ACKO_ROOT:-/etc/acko}
catching_up=$root/run/catching-up # holds the permit of the server that ran before
last_permit=$root/run/last-permit

fail() { echo "$*"; exit 1; }

# Sets `reply`. An info message is 02 01, a six-byte length, and the command with a newline.
ask() {
    local length
    printf -v length '\\x%02x' $((${#1} + 1))
    printf '\x02\x01\x00\x00\x00\x00\x00%b%s\n' "$length" "$1" >&3
    # The header may hold any byte, so it is counted off and not read as text.
    timeout 1 head -c 8 <&3 >/dev/null || fail "the server does not answer"
    IFS=$'\t' read -r -t 1 _ reply <&3 || fail "the server does not answer"
}

# The permit is noted before anything can fail, so that the next server never takes it for its own.
pattern=$'\n''acko\.io/ready-permit="([^"]+)"'
if [[ $'\n'$(<"$root/pod/annotations") =~ $pattern ]]; then
    permit=${BASH_REMATCH[1]}
    [[ -e $last_permit && $(<"$last_permit") == "$permit" ]] || echo "$permit" >"$last_permit"
    if [[ -e $catching_up && $(<"$catching_up") != "$permit" ]]; then rm -f "$catching_up"; fi
fi

size=$(<"$root/config/cluster-size")
if [[ -z $size && -e $catching_up ]]; then rm -f "$catching_up"; fi # there is no budget

{ exec 3<>"/dev/tcp/127.0.0.1/$port" || exec 3<>"/dev/tcp/$MY_POD_IP/$port"; } 2>/dev/null ||
    fail "the server is not listening yet: it is starting, or loading its data"

if [[ $awaited == listening ]]; then
    [[ ! -e $catching_up ]] || fail "waiting for the operator, as only it can ask this server"
    exit 0
fi

# Unlike `cluster-stable`, this does not fail on every member while the cluster re-forms.
ask partition-generation
[[ $reply =~ ^[0-9]+$ ]] || fail "the server has not joined a cluster"

if [[ -e $catching_up ]]; then
    # Without a size, a server that has not found the others would be stable, and empty.
    ask "cluster-stable:size=$size;ignore-migrations=false"
    [[ $reply =~ ^[0-9A-F]+$ ]] ||
        fail "waiting for all $size servers to join and this one to migrate, or for the operator"
    rm -f "$catching_up"
fi
