#!/bin/bash
# Finishes the config that this pod's annotations name, then becomes the server.
# Running pods get new versions of this file, so it must work with every earlier pod template.
set -euf -o pipefail

root=${ACKO_ROOT:-/etc/acko}
poll_seconds=${ACKO_POLL_SECONDS:-0.25}
fallback_seconds=${ACKO_FALLBACK_SECONDS:-60}

# As process 1, bash ignores any signal that has no trap.
trap 'exit 143' TERM INT

say() { echo "aerospike-start: $*" >&2; }
fail() { say "$*"; exit 1; }

read_annotations() { annotations=$'\n'$(cat "$root/pod/annotations"); }

# annotation VARIABLE NAME. The kubelet escapes newlines, so no value can pose as another key.
annotation() {
    local pattern=$'\n'"acko\\.io/$2=\"([^\"]*)\""
    printf -v "$1" %s ""
    if [[ $annotations =~ $pattern ]]; then printf -v "$1" %s "${BASH_REMATCH[1]}"; fi
}

# Prints the address of the wanted family from a list with commas, or else the first.
pick_address() {
    local address family
    for address in ${1//,/ }; do
        if [[ $address == *:* ]]; then family=6; else family=4; fi
        if [[ $family == "$2" ]]; then echo "$address"; return; fi
    done
    echo "${1%%,*}"
}

check_volumes() {
    local unprepared orders
    annotation unprepared unprepared-pods
    annotation orders volume-orders
    if [[ " $unprepared " == *" $MY_POD_NAME "* && $orders != "done" ]]; then
        awaited="the operator to record that this pod's volumes are prepared"
    fi
}

load_config() {
    local hash file
    annotation hash config-hash
    [[ $hash =~ ^[0-9a-f]+$ ]] || fail "the pod's annotation acko.io/config-hash is not a hash"
    for file in aerospike.conf "aerospike-$hash.conf"; do
        config=$(cat "$root/config/$file" 2>/dev/null) || continue
        if [[ $config == "# config-hash $hash"$'\n'* ]]; then return; fi
    done
    awaited="the config $hash to appear in the mounted ConfigMap"
}

fill_in_pod() {
    local family=4 advertises_ipv6=$'\n''[[:blank:]]*advertise-ipv6 true' service=$'\nservice {'
    if [[ ${ACKO_IPV6:-} && $config =~ $advertises_ipv6 ]]; then family=6; fi
    pod_ip=$(pick_address "${MY_POD_IPS:-$MY_POD_IP}" $family)
    node_ip=$(pick_address "${MY_NODE_IPS:-$MY_NODE_IP}" $family)
    if [[ $pod_ip == *:* && $family == 4 ]]; then
        [[ ${ACKO_IPV6:-} ]] || fail "this pod has only the IPv6 address $pod_ip, and the" \
            "Community server speaks only IPv4: use a dual-stack network or an Enterprise image"
        config=${config/advertise-ipv6 false/}
        config=${config/"$service"/"$service"$'\n\tadvertise-ipv6 true'}
    fi
    config=${config//MY_POD_IP/"$pod_ip"}
    config=${config//MY_NODE_IP/"$node_ip"}
    config=${config//MY_POD_NAME/"$MY_POD_NAME"}
    config=${config//MY_NODE_ID/"$NODE_ID_PREFIX${MY_POD_NAME##*-}"}
}

fill_in_supplied() {
    local -A values=()
    local supplied word line statement name value finished="" missing=""
    local safe_word='^(SUPPLIED_[A-Z_]+)=([A-Za-z0-9.:_-][A-Za-z0-9.:,_-]*)$'
    local placeholder='^([[:blank:]]*([a-z-]*address|[a-z-]*port|rack-id) )(SUPPLIED_[A-Z_]+)$'

    # A node with no external address advertises this one anyway, so it will do without an operator.
    if ((SECONDS >= fallback_seconds)); then values[SUPPLIED_EXTERNAL_IP]=$node_ip; fi
    annotation supplied supplied
    for word in $supplied; do
        if [[ $word =~ $safe_word ]]; then values[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}; fi
    done

    while IFS= read -r line; do
        if [[ ! $line =~ $placeholder ]]; then
            finished+=$line$'\n'
            continue
        fi
        statement=${BASH_REMATCH[1]} name=${BASH_REMATCH[3]}
        value=${values[$name]:-}
        if [[ -z $value && "$missing " != *" $name "* ]]; then missing+=" $name"; fi
        for word in ${value//,/ }; do finished+=$statement$word$'\n'; done
    done <"$root/run/unfinished.conf"

    config=$finished
    if [[ $missing ]]; then awaited="the operator to supply$missing"; fi
}

# Sets `config`, or else says in `awaited` what it lacks.
prepare() {
    awaited=""
    read_annotations
    check_volumes
    [[ $awaited ]] || load_config
    if [[ $awaited ]]; then return; fi
    fill_in_pod
    # A here-string would need a writable /tmp.
    printf '%s\n' "$config" >"$root/run/unfinished.conf"
    fill_in_supplied
}

# Without this, a new server's default account has a public password. It is added here, since a
# pod from an earlier template has no such file. 7.0 lacks the setting, and Federal has no passwords.
set_default_password() {
    local file=$root/login/password security=$'\nsecurity {'
    [[ -e $file && $config != *" default-password-file "* ]] || return 0
    case $(asd --version) in *" build 7.0."* | *Federal*) return ;; esac
    config=${config/"$security"/"$security"$'\n'"    default-password-file $file"}
}

make_directories() {
    local directory pattern=$'\n# directories ([^\n]*)'
    [[ $config =~ $pattern ]] || return 0
    for directory in ${BASH_REMATCH[1]}; do
        mkdir -p -- "$directory" || fail "cannot create $directory: mount a writable volume" \
            "there, and set podSpec.securityContext.fsGroup if the server does not run as root"
    done
}

# The server refuses a proto-fd-max above the soft limit, and does not raise the limit itself.
raise_open_file_limit() {
    ulimit -Sn "$(ulimit -Hn)" 2>/dev/null || say "the open-file limit stays at $(ulimit -Sn)"
}

# The container restarts after a clean stop, and the pod keeps the server's shared memory.
stop_on_warm_restart() {
    local started_with now
    annotation started_with warm-restart
    while sleep 1 && kill -0 $$ 2>/dev/null; do
        read_annotations || continue
        annotation now warm-restart
        if [[ $now && $now != "$started_with" ]]; then
            say "stopping the server for a warm restart"
            kill -TERM $$
            return
        fi
    done
}

# The readiness probe removes this file once the new server may count as ready.
touch "$root/run/last-permit"
cat "$root/run/last-permit" >"$root/run/catching-up"

announced=""
prepare
while [[ $awaited ]]; do
    if [[ $awaited != "$announced" ]]; then say "waiting for $awaited"; fi
    announced=$awaited
    sleep "$poll_seconds" &
    wait $!
    prepare
done

set_default_password
printf %s "$config" >"$root/run/aerospike.conf"
make_directories
raise_open_file_limit
if [[ ${ACKO_WARM_RESTART:-} ]]; then stop_on_warm_restart & fi
exec asd --config-file "$root/run/aerospike.conf" --foreground
