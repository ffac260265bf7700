# shellcheck shell=bash
# What the scripts beside this one share. They read it from the repository's root.

# need PROGRAM[:PACKAGE]...: installs Debian's package for each program that is missing.
need() {
  local program missing=()
  for program in "$@"; do
    command -v "${program%:*}" >/dev/null || missing+=("${program#*:}")
  done
  [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

install_packages() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Debian ships the part of Python that makes virtual environments apart.
need_python() {
  python3 -c 'import ensurepip, venv' 2>/dev/null || install_packages python3 python3-venv
}

need_node() {
  need node:nodejs npm
  if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
    echo "the linters need Node.js 20 or later, and this is $(node --version)" >&2
    return 1
  fi
}

# run_ignored FILTER...: runs the ignored tests that these match. Cargo alone would pass a filter that matches none.
# Naming one package or one test target would change the features, and so compile bugb again.
run_ignored() {
  local filter listed
  listed=$(cargo test --locked --workspace -- --ignored --list)
  for filter in "$@"; do
    if ! grep -qF -- "$filter" <(sed -n 's/: test$//p' <<<"$listed"); then
      echo "no ignored test matches $filter" >&2
      return 1
    fi
  done
  cargo test --locked --workspace -- --ignored "$@"
}
