#!/usr/bin/env bash
# fetch.sh FOLDER: unpacks Debian's arm64 kernel as FOLDER/kernel, and the guest's programs and the
# libraries of the cross build into FOLDER/root. apt runs on a state of its own in FOLDER, so this
# needs no root and changes nothing on the host.
set -euo pipefail

packages=(bash busybox mawk linux-perf libc6-dev libzstd-dev libelf-dev libdw-dev libcapstone-dev
    libiberty-dev libjansson-dev zlib1g-dev liblzma-dev libxxhash-dev libutf8proc-dev
    libtraceevent-dev)

mkdir -p "$1"/apt/{lists,archives}/partial
cd "$1"
rm -rf kernel root apt/*.deb

# shellcheck disable=SC2016 # apt expands these
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Component: main' |
    sort -u >apt/sources.list
if [[ ! -s apt/sources.list ]]; then
    echo "apt knows no source of Debian's packages; run apt-get update" >&2
    exit 1
fi

: >apt/status
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$PWD/apt" -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt"
    -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null)
# The host's hooks would tidy the host's caches.
printf '#clear %s;\n' APT::Update::{Pre-Invoke,Post-Invoke,Post-Invoke-Success} >apt/no-hooks.conf
options+=(-c "$PWD/apt/no-hooks.conf")

apt-get "${options[@]}" update --error-on=any
apt-get "${options[@]}" autoclean
apt-get "${options[@]}" install --download-only --no-install-recommends "${packages[@]}"
mkdir root
printf '%s\0' apt/archives/*.deb | xargs -0 -P "$(nproc)" -I {} dpkg-deb --extract {} root
# An absolute link, as from libm.so to its library, would lead the linker to the host's files.
find root -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfnr "root$(readlink "$link")" "$link"
done

# The kernel is taken without what it depends on, which only installs it.
image=$(apt-cache "${options[@]}" depends linux-image-cloud-arm64 | awk '/Depends:/ { print $2; exit }')
(cd apt && apt-get "${options[@]}" download "$image")
dpkg-deb --fsys-tarfile apt/"$image"_*.deb | tar -xO --wildcards './boot/vmlinuz-*' >kernel.part
mv kernel.part kernel
