#!/usr/bin/env bash
# setup.sh [tests | PACKAGE]...: installs the Debian packages that the build needs and that are
# missing, and with `tests` those that the tests use. On other systems it names them.
set -euo pipefail

packages=(gcc libc6-dev libzstd-dev libelf-dev libdw-dev libcapstone-dev libiberty-dev
    libjansson-dev zlib1g-dev liblzma-dev libxxhash-dev libutf8proc-dev)
optional=(libzydis-dev libzycore-dev libpfm4-dev libipt-dev libncurses-dev libtraceevent-dev)
for_tests=(libcmocka-dev g++ gawk jq zstd xz-utils)
for argument; do
    if [[ $argument == tests ]]; then
        packages+=("${for_tests[@]}")
    else
        packages+=("$argument")
    fi
done

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. Install what matches these packages: ${packages[*]}"
    echo "These are optional: ${optional[*]}"
    exit 0
fi

not_installed() {
    local package
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            echo "$package"
    done
}

is_offered() {
    apt-cache show "$1" >/dev/null 2>&1
}

as_root=()
((EUID == 0)) || as_root=(sudo)
mapfile -t missing < <(not_installed "${packages[@]}")
mapfile -t extras < <(not_installed "${optional[@]}")
((${#missing[@]} == 0)) || "${as_root[@]}" apt-get update -qq
# Not every architecture has the optional ones.
for package in "${extras[@]}"; do
    if is_offered "$package"; then missing+=("$package"); fi
done
((${#missing[@]})) || exit 0
echo "Installing ${missing[*]}"
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
