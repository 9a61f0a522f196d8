# shellcheck shell=bash
# Configures and builds a folder with the tools that toolchain.sh chose.

# shellcheck source=scripts/lib/toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"

# Prints Meson's description of the toolchain.
native_file() {
  local launcher='' rpath=''
  if have ccache; then launcher="'ccache', "; fi
  # What is built for a package runs only once it is installed, with its own copies of the libraries.
  if [[ -z ${package_options:-} ]]; then rpath=", '-Wl,-rpath,$prefix/lib'"; fi
  echo "[binaries]"
  echo "cpp = [$launcher'$cxx']"
  if [[ -n ${torch_python:-} ]]; then echo "python = '$torch_python'"; fi
  if [[ -n $prefix ]]; then
    echo "pkg-config = '$prefix/bin/pkg-config'"
    echo "[properties]"
    echo "boost_root = '$prefix'"
    echo "[built-in options]"
    echo "pkg_config_path = ['$prefix/lib/pkgconfig', '$prefix/share/pkgconfig']"
    # conda-forge's libraries need its libstdc++, which is newer than most systems'.
    echo "cpp_link_args = ['-L$prefix/lib'$rpath]"
  fi
}

# Prints Meson's options for the toolkit, one a line.
cuda_options() {
  if [[ -n $toolkit ]]; then
    printf '%s\n' -Dcuda=enabled "-Dtoolkit=$toolkit"
  else
    echo -Dcuda=disabled
  fi
}

# configure FOLDER [MESON_OPTION...]: does nothing if FOLDER was last configured in the same way.
configure() (
  local folder=$1 options=("${@:2}") settings log
  mapfile -t -O "${#options[@]}" options < <(cuda_options)
  settings=$(native_file && echo "$root ${options[*]}" && "$cxx" --version &&
    cat "$root/scripts/packages/build.txt" "$root/meson.build")
  lock "$folder"
  if [[ -f $folder/build.ninja && -f $folder/settings && $(<"$folder/settings") == "$settings" ]]; then
    return
  fi

  say "configuring $folder with $cxx and ${toolkit:-no CUDA toolkit (the emulator alone)}"
  # Meson remembers the toolchain in meson-private. Whatever else is in the folder can stay.
  rm -rf "$folder/settings" "$folder/meson-private"
  native_file >"$folder/native.ini"
  if ! log=$(with_build_tools meson setup --native-file "$folder/native.ini" "${options[@]}" \
    "$folder" "$root" </dev/null 2>&1); then
    die "$log"$'\n'"Configuring failed."
  fi
  echo "$settings" >"$folder/settings"
)

# build FOLDER [TARGET...]: silent if there is nothing to do.
build() (
  lock "$1"
  if [[ $(with_build_tools ninja -n -C "$@" 2>&1) == *"no work to do"* ]]; then return; fi
  say "building $1"
  with_build_tools ninja -C "$@" </dev/null >&2 || die "the build failed"
)

# Configures the folder that the tests and the linters use, and sets `test_build` to it.
# Its Python package is for the interpreter `torch_python`.
configure_test_build() {
  # The tests build the same sources four times: with and without CUDA, and for two installations.
  if ! have ccache; then
    install_set ccache
    export PATH=$PATH:$tools/ccache/bin CCACHE_DIR=$root/build-test/ccache
  fi
  export CCACHE_BASEDIR=$root CCACHE_SLOPPINESS=locale # which Python sets for its children
  find_compiler
  require_toolkit
  find_build_tools
  dlpack=$(dlpack_folder)
  install_set torch
  torch_python=$tools/torch/bin/python
  test_build=$root/build-test/cuda
  configure "$test_build" -Dwerror=true -Dtests=enabled -Dpython=enabled "-Ddlpack=$dlpack"
}
