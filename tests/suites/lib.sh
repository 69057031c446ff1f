# shellcheck shell=bash
# What the suites share. Source it from the root of the repository.
#
# Cargo unifies features over the crates that a command selects, and builds the dependencies again
# for each selection. So the suites select the whole workspace, as `cargo test --workspace` does.
# With HUSHBEAT_TEST_BINARIES set to a folder of built programs, they build as little as they can.

prebuilt=${HUSHBEAT_TEST_BINARIES:-}

# The collector's tests that between them run every kind of statement. The others ask other questions
# through the same SQL, so where a database is slow to make, or is tried twice, these are enough.
# shellcheck disable=SC2034
sql_tests=(store::{tests,batch,cluster,damage,days,merge,removal,segments,fleet_metrics::sharing}::
  store::backup::a_backup_restores store::publish::a_week_is_the_same store::verdicts::webhook::)

# need PROGRAM...: ends the suite unless each is on PATH.
need() {
  local program
  for program; do
    command -v "$program" >/dev/null || { echo "this suite needs $program on PATH" >&2; exit 1; }
  done
}

# cargo_test CRATE ARGS...: runs `cargo test` with ARGS, which name a test target of CRATE.
cargo_test() {
  local selection=--workspace
  [[ -z $prebuilt ]] || selection=--package=$1
  cargo test --locked "$selection" "${@:2}"
}

# Builds every program, and exports their folder as HUSHBEAT_TEST_BINARIES.
build_programs() {
  [[ -z $prebuilt ]] || return 0
  cargo build --locked --workspace --bins --examples
  export HUSHBEAT_TEST_BINARIES=${CARGO_TARGET_DIR:-$PWD/target}/debug
}

# isolated COMMAND...: runs it in a network namespace that has only loopback, with the usage reports
# of other projects' engines off. Download models first. Needs iproute2, and leave to run `unshare -n`.
isolated() {
  need ip unshare
  local as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  # DO_NOT_TRACK and TRTLLM_NO_USAGE_STATS are left out, since they turn hushbeat off too.
  VLLM_NO_USAGE_STATS=1 HF_HUB_DISABLE_TELEMETRY=1 OLLAMA_NO_CLOUD=1 \
    VLLM_HOST_IP=127.0.0.1 SGLANG_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo \
    HF_HUB_OFFLINE=1 CARGO_NET_OFFLINE=true \
    unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' isolated "$@"
}

# make_repository FOLDER: a new git repository of the checkout's tracked files, as they are now.
make_repository() {
  mkdir "$1"
  git ls-files -z | tar --null --files-from - -c | tar -x -C "$1"
  git -C "$1" init -q
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@invalid commit -qm "The checkout"
}
