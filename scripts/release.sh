#!/bin/sh
# Build a release into dist/: static archives, Debian packages, an OCI image and SHA256SUMS.
# Usage: scripts/release.sh [VERSION]. Needs Go, git, tar, gzip and zip.
# MAINTAINER="NAME <ADDRESS>" says who answers for the Debian packages.
set -eu
cd "$(dirname "$0")/.."

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
commit=$(git rev-parse HEAD)
git diff --quiet HEAD || commit=$commit-dirty
version=${1:-$(git describe --tags --match 'v[0-9]*' 2>/dev/null || echo "0.0.0+$(git rev-parse --short HEAD)")}
version=${version#v}
case $version in
'' | [!0-9]* | *[!0-9A-Za-z.+-]*)
	echo "release.sh: '$version' is not a version such as 1.2.0" >&2
	exit 2
	;;
esac

ldflags="-s -w -X logtool/cmd.version=$version -X logtool/cmd.commit=$commit"
root=$PWD
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' INT TERM
export CGO_ENABLED=0
# This leaves out a Markdown library that logtool never calls, and that would add a tenth to its time to start.
export GOFLAGS="${GOFLAGS:-} -tags=urfave_cli_no_docs"
# dpkg warns for ever of a package with no maintainer, and nfpm would make one up.
export MAINTAINER="${MAINTAINER:-The logtool project}"
umask 022
rm -rf dist
mkdir dist

# What every archive and package holds beside the binary.
mkdir -p "$stage/common/completions"
cp -R README.md docs "$stage/common"
go build -trimpath -ldflags "$ldflags" -o "$stage/logtool" .
for shell in bash zsh fish; do
	"$stage/logtool" completion $shell >"$stage/common/completions/logtool.$shell"
done
"$stage/logtool" completion --man >"$stage/common/logtool.1"
gzip -9n "$stage/common/logtool.1"

# The builder's user id means nothing on the machine that unpacks.
as_root='--uid 0 --gid 0'
if tar --version | grep -q GNU; then
	as_root='--owner 0 --group 0'
fi

for os in linux darwin windows; do
	for arch in amd64 arm64; do
		name=logtool_${version}_${os}_$arch
		echo "$name"
		cp -R "$stage/common" "$stage/$name"
		GOOS=$os GOARCH=$arch go build -trimpath -ldflags "$ldflags" -o "$stage/$name/" .
		go run ./scripts/notices $os $arch . >"$stage/$name/THIRD-PARTY-NOTICES.txt"
		if [ $os = windows ]; then
			(cd "$stage" && zip -qrX "$root/dist/$name.zip" "$name")
		else
			# shellcheck disable=SC2086 # $as_root is several words
			tar $as_root --numeric-owner -C "$stage" -czf "dist/$name.tar.gz" "$name"
		fi
		if [ $os = linux ]; then
			(cd "$stage/$name" && ARCH=$arch VERSION=$version go run $nfpm package \
				--config "$root/scripts/nfpm.yaml" --packager deb --target "$root/dist")
		fi
	done
done

linux=$stage/logtool_${version}_linux
go run ./scripts/image "$version" "amd64=${linux}_amd64" "arm64=${linux}_arm64" >"dist/logtool_${version}_oci.tar"

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum -- *logtool_* >SHA256SUMS
else
	shasum -a 256 -- *logtool_* >SHA256SUMS
fi
