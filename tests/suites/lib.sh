# shellcheck shell=bash
# What the suites share. Source it from the root of the repository.
#
# Cargo unifies features over the crates that a command selects, and builds the dependencies again
# for each selection. So the suites select the whole workspace, as `cargo test --workspace` does.
# With HUSHBEAT_TEST_BINARIES set to a folder of built programs, they build as little as they can.

prebuilt=${HUSHBEAT_TEST_BINARIES:-}

# need PROGRAM...: ends the suite unless each is on PATH.
need() {
  local program
  for program; do
    command -v "$program" >/dev/null || { echo "this suite needs $program on PATH" >&2; exit 1; }
  done
}

# Debian keeps PostgreSQL's server programs off PATH.
need_postgres() {
  PATH=$PATH$(printf ':%s' /usr/lib/postgresql/*/bin)
  need pg_ctl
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
