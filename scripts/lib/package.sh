# shellcheck shell=bash
# Sets up a build whose products must work without the checkout and its tools.

# shellcheck source=scripts/lib/build.sh
source "$(dirname "${BASH_SOURCE[0]}")/build.sh"

readonly SYSTEM_LIBRARIES='^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.]so'

# Prints the files that a program loads for -lNAME, but for those that every system has.
shared_libraries() {
  local link soname
  link=${prefix:+$prefix/lib/lib$1.so}
  link=${link:-$("$cxx" "-print-file-name=lib$1.so")}
  [[ $link == /* && -f $link ]] || return 0
  read -r _ soname < <(objdump --private-headers "$link" | grep SONAME) ||
    die "cannot read the soname of $link with objdump"
  echo "${link%/*}/$soname"
  ldd "$link" | awk -v common="$SYSTEM_LIBRARIES" '$2 == "=>" && $1 !~ common { print $3 }'
}

# Chooses the tools, and sets `package_options` to the Meson options of such a build.
prepare_package() {
  local libraries
  [[ $(uname -s) == Linux ]] || die "only Linux is supported"
  # A fetched compiler would tie the library to its own libstdc++, and the emulator to its folder.
  find_system_compiler ||
    die "installing needs the system's g++ $OLDEST_GCC or later: install it, or set CXX"
  find_toolkit "${STEPGEMM_CUDA:-auto}"
  find_build_tools
  libraries=$(for name in boost_context dw ${toolkit:+benchmark}; do shared_libraries "$name" || exit; done)
  package_options=(-Dtests=disabled "-Dprivate_libraries=${libraries//$'\n'/,}")
}
