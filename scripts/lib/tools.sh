# shellcheck shell=bash
# Installs the package sets of scripts/packages/ from conda-forge or PyPI, without root.

readonly MICROMAMBA_URL=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0/micromamba-linux-64
readonly MICROMAMBA_SHA256=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

# Standard output belongs to the program that the scripts run.
say() { printf 'stepgemm: %s\n' "$*" >&2 || exit 2; }

die() {
  say "$@"
  exit 2
}

have() { command -v "$1" >/dev/null; }

# conda's packages record where they are installed, and their scripts and pkg-config files break
# on a space or a quote in that path.
is_plain_path() { [[ $1 != *[[:space:]\'\"]* ]]; }

if [[ -n ${STEPGEMM_TOOLS:-} ]]; then
  tools=$(realpath -m "$STEPGEMM_TOOLS")
elif is_plain_path "$root"; then
  tools=$root/.tools
else
  tools=${XDG_CACHE_HOME:-$HOME/.cache}/stepgemm-tools
fi

# Holds a lock on FOLDER until the calling subshell ends.
lock() {
  mkdir -p "$1" || die "cannot create $1"
  have flock || return 0
  exec 9>"$1/.lock"
  flock --nonblock 9 || { say "waiting for another run that is using $1" && flock 9; }
}

fetch_micromamba() {
  local partial=$tools/micromamba.partial advice="put micromamba, mamba or conda on PATH"
  [[ $(uname -m) == x86_64 ]] || die "on $(uname -m), $advice"
  say "fetching $MICROMAMBA_URL"
  if have curl; then
    curl --fail --silent --show-error --location --retry 2 --output "$partial" "$MICROMAMBA_URL"
  else
    wget --quiet --output-document "$partial" "$MICROMAMBA_URL"
  fi || die "cannot fetch micromamba with curl or wget: check the network, or $advice"
  sha256sum --check --status <<<"$MICROMAMBA_SHA256  $partial" ||
    die "the micromamba that arrived has the wrong checksum: run again, or $advice"
  chmod +x "$partial"
  mv "$partial" "$tools/micromamba"
}

# Sets `installer`.
find_installer() {
  for installer in micromamba mamba conda "$tools/micromamba"; do
    if have "$installer"; then return; fi
  done
  fetch_micromamba
}

# A set's list is copied into its folder last, so an interrupted or outdated set does not count.
is_installed() {
  local stamp=$tools/$1/packages.txt
  [[ -f $stamp && $(<"$stamp") == "$(<"$root/scripts/packages/$1.txt")" ]]
}

# from_conda FOLDER PACKAGE...
from_conda() {
  find_installer
  say "installing ${*:2} from conda-forge into $1"
  CONDA_PKGS_DIRS=$tools/downloads MAMBA_ROOT_PREFIX=$tools/mamba \
    "$installer" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# from_pypi FOLDER WHEEL...: the Python of the torch set finds them with FOLDER on PYTHONPATH.
from_pypi() {
  say "installing ${*:2} from PyPI into $1"
  "$tools/torch/bin/python" -m pip install --quiet --root-user-action=ignore --no-deps --no-compile \
    --only-binary=:all: --target "$1" "${@:2}"
}

# install_set NAME [from_pypi]: makes sure that the package set NAME is in $tools/NAME.
install_set() (
  local name=$1 fetch=${2:-from_conda} list=$root/scripts/packages/$1.txt packages
  if is_installed "$name"; then return; fi
  is_plain_path "$tools" || die "set STEPGEMM_TOOLS to a folder without spaces or quotes, not $tools"
  lock "$tools"
  if is_installed "$name"; then return; fi

  mapfile -t packages <"$list"
  # The marker tells our own unfinished folder from one that merely has the same name.
  if [[ -e $tools/$name && ! -e $tools/.$name.ours ]]; then
    die "$tools/$name is in the way: move it, or set STEPGEMM_TOOLS to another folder"
  fi
  touch "$tools/.$name.ours"
  rm -rf "${tools:?}/$name"
  "$fetch" "$tools/$name" "${packages[@]}" </dev/null >&2 ||
    die "installing the $name packages failed: check the network and free space, then run again"
  cp "$list" "$tools/$name/packages.txt"
)
