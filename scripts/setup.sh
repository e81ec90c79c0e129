# shellcheck shell=bash
# The set-up that the scripts share. It prints to stderr only, so that the program's results can be
# piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
cores=${JOBS:-$(nproc)}

say() { printf '%s\n' "$*" >&2; }

apt_get() {
  local sudo=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || {
      say "That needs root, and there is no sudo here. Ask an administrator to install them."
      exit 2
    }
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

# Installs those of the given Debian packages that are missing. On other systems the tool that
# needs one says what it lacks.
need_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing with apt-get: ${missing[*]}"
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
}

need_libraries() {
  need_packages g++ cmake ninja-build pkg-config python3-venv libboost-iostreams-dev libbz2-dev \
    zlib1g-dev libcli11-dev libeigen3-dev libfmt-dev libgmock-dev libgraphviz-dev libgtest-dev \
    libmetis-dev libmuparser-dev libspdlog-dev libxxhash-dev libexpat1-dev libyaml-cpp-dev \
    nlohmann-json3-dev
}

# The highest version among the names like clang-tidy-22 on standard input.
newest() { sed -n 's/^clang-tidy-\([0-9][0-9]*\)$/\1/p' | sort -n | tail -n 1; }

# Sets `llvm` to the suffix of the LLVM tools, such as "-22": the newest version on offer.
choose_llvm() {
  # From this version on clang-tidy skips system headers, which makes it many times faster.
  local fast=21 version
  version=$({ compgen -c clang-tidy- || true; } | newest)
  if ((${version:-0} < fast)) && command -v apt-get >/dev/null; then
    say "Asking apt for its newest LLVM"
    apt_get update
    version=$(apt-cache pkgnames clang-tidy- | newest)
  fi
  llvm=${version:+-$version}
}

need_sanitizers() {
  need_libraries
  choose_llvm
  # llvm has the symbolizer, without which a report shows only addresses.
  need_packages "clang$llvm" "libclang-rt$llvm-dev" "llvm$llvm"
}

# Brings a target up to date in a build with sanitizers: build_sanitized PRESET TARGET.
build_sanitized() {
  need_sanitizers
  configure --preset "$1" -DCMAKE_CXX_COMPILER="clang++$llvm"
  cmake --build "$root/build/$1" --parallel "$cores" --target "$2" >&2
}

# Puts the Python package into .venv with the given extra ("" for none), and without its own copy
# of the program: it uses build/flitsim.
need_python() {
  local extra=$1
  local stamp=$venv/installed-${extra:-base}.toml
  cmp -s "$root/pyproject.toml" "$stamp" && return 0
  say "Installing the Python package and what it needs into $venv"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv" >&2 || return
  SKBUILD_WHEEL_CMAKE=false "$venv/bin/pip" install --quiet --disable-pip-version-check \
    --editable "$root${extra:+[$extra]}" >&2 || return
  cp "$root/pyproject.toml" "$stamp"
}

# Runs CMake's configure step with the given arguments, and shows its output only if it fails.
configure() {
  local log
  log=$(cd "$root" && cmake "$@" 2>&1) || {
    say "$log"
    exit 2
  }
}

# Brings a target of the release build up to date.
build() {
  [[ -f $root/build/build.ninja ]] || {
    say "Building flitsim in $root/build. The first time takes a few minutes."
    configure --preset release
  }
  cmake --build "$root/build" --parallel "$cores" --target "$1" |
    sed -u -e '/^ninja: no work/d' -e '/globbed dir/d' >&2
}
