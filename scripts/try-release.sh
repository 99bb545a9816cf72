#!/bin/sh
# Install each file of a release in a temporary directory, and run the main job from it:
# find damage, repair it, read and write records, and undo the repair.
# Usage: scripts/try-release.sh [DIST [KIND...]], on Linux on amd64. Each kind needs:
#   archive  tar          deb      dpkg          image  skopeo, umoci, root
#   arm64    qemu-user    windows  wine, unzip; for wine 8.0, binutils-mingw-w64-x86-64
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
dist=$(cd "${1:-$root/dist}" && pwd)
[ $# -gt 1 ] && shift || set -- archive deb image arm64 windows
work=$(mktemp -d)
trap '[ ! -d "$work/wine" ] || wineserver -w; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
export WINEPREFIX="$work/wine" WINEDEBUG=-all

# Each of these installs into the current directory, and names the notices.
install_archive() {
	tar -xzf "$dist"/logtool_*_linux_amd64.tar.gz --strip-components 1
	logtool() { ./logtool "$@"; }
}

install_deb() {
	mkdir -p var/lib/dpkg
	dpkg --root . --force-not-root --force-bad-path --log /dev/null --path-include '*' --install "$dist"/kafka-logtool_*_amd64.deb
	notices=usr/share/doc/kafka-logtool/copyright
	logtool() { usr/bin/logtool "$@"; }
}

install_image() {
	skopeo copy --quiet "oci-archive:$(echo "$dist"/logtool_*_oci.tar)" oci:layout:logtool
	umoci unpack --image layout:logtool bundle
	cd bundle/rootfs
	logtool() { chroot . /logtool "$@"; }
}

install_arm64() {
	tar -xzf "$dist"/logtool_*_linux_arm64.tar.gz --strip-components 1
	logtool() { qemu-aarch64 ./logtool "$@"; }
}

install_windows() {
	unzip -qj "$dist"/logtool_*_windows_amd64.zip
	wine wineboot --init
	# Go's runtime takes random bytes from a library that wine 8.0 lacks. Name an older
	# function of wine's in its place.
	library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
	if [ ! -e "$library" ]; then
		printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >random.def
		x86_64-w64-mingw32-ld --shared --entry 0 -o "$library" random.def
	fi
	logtool() { wine ./logtool.exe "$@"; }
}

# exits CODE ARG... leaves what logtool printed in the file out.
exits() {
	want=$1 got=0
	shift
	logtool "$@" >out || got=$?
	[ $got = "$want" ] || { cat out && echo "$kind: logtool $*: exit $got, want $want" >&2 && exit 1; }
}

main_job() {
	cp -R "$root/testdata/clean" "$root/testdata/crashed" .
	exits 0 verify clean --deep

	exits 1 verify crashed/orders-0
	exits 0 recover crashed/orders-0
	exits 0 verify crashed/orders-0 --deep
	exits 0 undo crashed/orders-0
	# On Windows a lock is a hidden stream of the directory, of which wine makes a file.
	diff -r -x .logtool -x '*:logtool.lock' "$root/testdata/crashed" crashed

	# Damage in the middle of a log, mended from a replica.
	cp -R clean replica
	printf damage | dd of=clean/orders-0/00000000000000000197.log bs=1 seek=9000 conv=notrunc status=none
	exits 1 recover clean/orders-0
	exits 0 recover clean/orders-0 --from-replica replica/orders-0
	exits 0 verify clean --deep
	exits 0 dump clean/orders-0 --format raw
	cat "$root"/testdata/clean/orders-0/*.log | cmp - out

	# A log directory whose name is one character, as "." is.
	mv replica r
	exits 0 truncate r/orders-0 --to 272
	exits 0 verify r

	seq 1000 >lines
	exits 0 append events-0 <lines
	exits 0 dump events-0 --format value
	cmp lines out
}

for kind; do
	mkdir "$work/$kind"
	cd "$work/$kind"
	notices=THIRD-PARTY-NOTICES.txt
	"install_$kind"
	grep -q 'The Go Authors' $notices || { echo "$kind: no notices" >&2 && exit 1; }
	main_job
	exits 0 --version
	echo "$kind: ok: $(cat out)"
done
