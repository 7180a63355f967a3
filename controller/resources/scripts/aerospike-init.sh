#!/bin/bash
# Cleans the volumes, files and devices that the operator orders cleaned, and nothing else.
# Running pods get new versions of this file, so it must work with every earlier pod template.
set -euf -o pipefail

root=${ACKO_ROOT:-/etc/acko}
poll_seconds=${ACKO_POLL_SECONDS:-0.25}
verdict_seconds=${ACKO_VERDICT_SECONDS:-30}
order_seconds=10
termination_log=${ACKO_TERMINATION_LOG:-/dev/termination-log}
threads=${ACKO_CLEANUP_THREADS:-1}
header_bytes=$((8 * 1024 * 1024)) # the server aborts on a header that is only partly erased

# As process 1, bash ignores any signal that has no trap.
trap 'exit 143' TERM INT

say() { echo "aerospike-init: $*" >&2; }
fail() { say "$*"; exit 1; }

# annotation VARIABLE NAME. The kubelet escapes newlines, so no value can pose as another key.
annotation() {
    local annotations pattern=$'\n'"acko\\.io/$2=\"([^\"]*)\""
    annotations=$'\n'$(cat "$root/pod/annotations")
    printf -v "$1" %s ""
    if [[ $annotations =~ $pattern ]]; then printf -v "$1" %s "${BASH_REMATCH[1]}"; fi
}

# Sets `method`, `target` and `file` from `method:volume[:file]`, or fails.
parse_order() {
    local pattern='^([A-Za-z]+):([a-z0-9-]+)(:([^/\\][^\\]*))?$'
    [[ $1 =~ $pattern ]] || fail "cannot read the order $1"
    method=${BASH_REMATCH[1]} target=$root/volumes/${BASH_REMATCH[2]} file=${BASH_REMATCH[4]}
    file=${file//MY_POD_NAME/"$MY_POD_NAME"}
    [[ /$file/ != */../* ]] || fail "the order $1 names a file outside its volume"
    case $method in
    deleteFiles)
        [[ -d $target ]] || fail "the order $1 names no filesystem volume of this pod"
        ;;
    dd | blkdiscard | headerCleanup | blkdiscardWithHeaderCleanup)
        [[ -e $target && ! -d $target && -z $file ]] ||
            fail "the order $1 names no block volume of this pod"
        ;;
    *) fail "the order $1 has an unknown method" ;;
    esac
}

# Direct I/O keeps a whole device's worth of dirty pages out of the container's memory limit.
write_zeros() {
    dd if=/dev/zero of="$target" bs=1M count="$1" iflag=count_bytes oflag=direct \
        conv=nocreat,notrunc,fsync status=none
}

# The UBI images have neither blockdev nor blkdiscard.
zero_device() {
    local size
    size=$(blockdev --getsize64 "$target" 2>/dev/null || wc -c <"$target")
    write_zeros "$size"
}

discard() {
    if command -v blkdiscard >/dev/null; then
        blkdiscard "$target"
    else
        say "the image has no blkdiscard, so zeros are written instead, which takes longer"
        zero_device
    fi
}

delete_files() {
    if [[ $file ]]; then
        rm -rf -- "${target:?}/$file"
    else
        find "$target" -mindepth 1 -maxdepth 1 ! -name lost+found -exec rm -rf -- {} +
    fi
    sync -f "$target" # once the claim is marked prepared, a power cut must not bring files back
}

carry_out() {
    parse_order "$1"
    say "starting $1"
    case $method in
    deleteFiles) delete_files ;;
    dd) zero_device ;;
    blkdiscard) discard ;;
    headerCleanup) write_zeros $header_bytes ;;
    blkdiscardWithHeaderCleanup)
        discard
        write_zeros $header_bytes
        ;;
    esac
    say "finished $1"
}

pause() {
    sleep "$poll_seconds" &
    wait $!
}

# Empties the files and devices from which the server would bring deleted records back, if the
# operator has just seen that the other servers have all the live ones. In any doubt they stay.
take_verdict() {
    local verdict given_at orders order age
    annotation verdict refill
    # An init container runs again after a reboot, when the disks may have the only copy.
    [[ $verdict && ! -e $root/run/verdict-taken ]] || return 0
    [[ $verdict != ask ]] || say "waiting for the operator to say whether to start empty"
    while [[ $verdict == ask ]] && ((SECONDS < verdict_seconds)); do
        pause
        annotation verdict refill
    done
    touch "$root/run/verdict-taken"
    sync "$root/run/verdict-taken" "$root/run"

    given_at=${verdict%% *} orders=${verdict#* }
    if [[ ! $verdict =~ ^[1-9][0-9]{0,11}\  ]]; then
        [[ $verdict == keep ]] || say "no verdict has come, so the server keeps its data"
        return 0
    fi
    age=$(($(date +%s) - given_at))
    if ((${age#-} > order_seconds)); then
        say "the verdict is $age s old by this node's clock, so the server keeps its data"
        return 0
    fi
    for order in $orders; do parse_order "$order"; done
    for order in $orders; do carry_out "$order"; done
    printf emptied >"$termination_log"
}

take_verdict
annotation unprepared unprepared-pods
[[ " $unprepared " == *" $MY_POD_NAME "* ]] || exit 0

annotation orders volume-orders
[[ $orders ]] || say "waiting for the operator to say which volumes to clean"
until [[ $orders ]]; do
    pause
    annotation orders volume-orders
done
[[ $orders != "done" ]] || exit 0

queue=()
for order in $orders; do
    parse_order "$order" # one bad order stops them all, before any is carried out
    queue+=("$order")
done

workers=()
for ((worker = 0; worker < threads; worker++)); do
    for ((next = worker; next < ${#queue[@]}; next += threads)); do
        carry_out "${queue[next]}"
    done &
    workers+=($!)
done
for worker in "${workers[@]}"; do
    wait "$worker" || fail "a volume could not be cleaned"
done
