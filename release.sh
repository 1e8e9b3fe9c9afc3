#!/bin/sh
# Builds everything that a release consists of.
set -eu

usage() {
	cat <<'END'
usage: release.sh [--url ADDRESS] [--version X.Y.Z] [DIR]

Builds into DIR (by default dist) static archives, npm packages, a .deb and an
.rpm for Linux, a Homebrew formula, and SHA256SUMS. Nothing is published.

  --url ADDRESS    where the archives will be served, for the formula.
                   Without it, the formula names the files in DIR.
  --version X.Y.Z  instead of the version in the source

TARGETS chooses the systems, such as "linux/amd64 darwin/arm64".
It uses the nfpm on PATH, or else builds one.
END
}

die() {
	printf 'release.sh: %s\n' "$1" >&2
	exit 2
}

out='' url='' version=''
while [ $# -gt 0 ]; do
	option=$1 value=${2-}
	case $option in
	--*=*) value=${option#*=} option=${option%%=*} ;;
	--url | --version) [ $# -lt 2 ] || shift ;;
	esac
	shift
	case $option in
	--url) url=$value ;;
	--version) version=$value ;;
	-h | --help) usage && exit ;;
	-*) usage >&2 && die "unknown option: $option" ;;
	*)
		[ -z "$out" ] || die "there can be only one DIR"
		out=$option value=$option
		;;
	esac
	[ -n "$value" ] || die "${option:-DIR} needs a value"
done
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
for target in $targets; do
	case $target in linux/amd64 | linux/arm64 | darwin/amd64 | darwin/arm64) ;; *) die "there are no packages for $target" ;; esac
done
case $url in
*[[:space:]\"\\#]*) die "--url may hold no space, quote, backslash or #" ;;
'' | https://?* | http://?* | file:///*) ;;
*) die "--url must begin with https://, http:// or file:///" ;;
esac
# npm is the strictest of the formats.
[ -z "$version" ] || printf '%s\n' "$version" | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+' || die "--version must be like 1.2.3"

mkdir -p "${out:=dist}"
out=$(CDPATH='' cd -- "$out" && pwd)
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
# All is made in $made, so that the checksums and the formula never take in an older release's files.
made=$work/made
mkdir "$made"
description='A shell for coding agents that keeps what commands destroy'

build() {
	CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags="-s -w${version:+ -X safeswap/internal/cli.Version=$version}" -o "$1" ./cmd/ssh-shell
}
command -v nfpm >/dev/null || nfpm() { go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0 "$@"; }
command -v sha256sum >/dev/null || sha256sum() { shasum -a 256 "$@"; }

# pack ARCHIVE DIR. On a Mac, tar would add the extended attributes, also as files of their own.
pack() { COPYFILE_DISABLE=1 tar --no-xattrs -czf "$made/$1" -C "${2%/*}" "${2##*/}"; }

copy_docs() { mkdir -p "$1" && cp -R README.md CONTRIBUTING.md LICENSE config.example.toml docs examples "$1"; }

# lay_out fills $tree with bin and share for $os and $arch.
lay_out() {
	share=$tree/share
	mkdir -p "$tree/bin" "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
	if [ "$os/$arch" = "$(go env GOOS)/$(go env GOARCH)" ]; then
		cp "$work/native" "$tree/bin/safe-swap-sh"
	else
		(export GOOS="$os" GOARCH="$arch" && build "$tree/bin/safe-swap-sh")
	fi
	cp docs/safe-swap-sh.1 "$share/man/man1"
	copy_docs "$share/doc/safe-swap-sh"
	"$work/native" --completion bash >"$share/bash-completion/completions/safe-swap-sh"
	"$work/native" --completion zsh >"$share/zsh/site-functions/_safe-swap-sh"
	"$work/native" --completion fish >"$share/fish/vendor_completions.d/safe-swap-sh.fish"
}

# npm_package NAME FIELDS packs $work/NAME/package.
npm_package() {
	cat >"$work/$1/package/package.json" <<END
{
  "name": "$1",
  "version": "$version",
  "description": "$description",
  "license": "MIT",
  "preferUnplugged": true,
  $2
}
END
	pack "$1-$version.tgz" "$work/$1/package"
}

npm_platform_package() {
	cpu=$arch
	[ "$arch" != amd64 ] || cpu=x64
	package=safe-swap-sh-$os-$cpu
	mkdir -p "$work/$package/package"
	cp -R "$tree/bin" LICENSE "$work/$package/package"
	npm_package "$package" "\"os\": [\"$os\"], \"cpu\": [\"$cpu\"]"
	platforms="${platforms:+$platforms, }\"$package\": \"$version\""
}

npm_main_package() {
	copy_docs "$work/safe-swap-sh/package"
	mkdir "$work/safe-swap-sh/package/bin"
	cp packaging/launch "$work/safe-swap-sh/package/bin"
	npm_package safe-swap-sh "\"os\": [\"darwin\", \"linux\"],
  \"bin\": {\"safe-swap-sh\": \"bin/launch\"},
  \"scripts\": {\"postinstall\": \"sh bin/launch --postinstall >/dev/null 2>&1 || true\"},
  \"optionalDependencies\": {$platforms}"
}

linux_packages() {
	cat >"$work/nfpm.yaml" <<END
name: safe-swap-sh
version: $version
arch: $arch
section: shells
license: MIT
maintainer: The safe-swap-sh developers
description: $description
recommends: [bash, git]
contents:
  - {src: "$tree", dst: /usr, type: tree}
scripts:
  preremove: packaging/preremove.sh
  postremove: packaging/postremove.sh
rpm:
  buildhost: localhost
END
	nfpm package --config "$work/nfpm.yaml" --packager rpm --target "$made" >/dev/null
	mv "$tree/share/zsh/site-functions" "$tree/share/zsh/vendor-completions" # where Debian's zsh looks
	nfpm package --config "$work/nfpm.yaml" --packager deb --target "$made/safe-swap-sh_${version}_$arch.deb" >/dev/null
}

# formula_archives prints the formula's blocks for the archives that were made.
formula_archives() {
	for os in darwin linux; do
		case " $targets" in *" $os/"*) ;; *) continue ;; esac
		printf '\n  on_%s do\n' "$(echo "$os" | sed s/darwin/macos/)"
		for processor in arm64:arm amd64:intel; do
			archive=safe-swap-sh_${version}_${os}_${processor%:*}.tar.gz
			[ -e "$made/$archive" ] || continue
			printf '    on_%s do\n      url "%s"\n      sha256 "%s"\n    end\n' \
				"${processor#*:}" "${address%/}/$archive" "$(sha256sum <"$made/$archive" | cut -d ' ' -f 1)"
		done
		echo '  end'
	done
}

formula() {
	address=${url:-file://$(printf %s "$out" | sed -e 's/%/%25/g' -e 's/ /%20/g' -e 's/"/%22/g' -e 's/#/%23/g' -e 's/\\/%5C/g')}
	formula_archives >"$work/archives"
	sed -e "s/@VERSION@/$version/" -e "/@ARCHIVES@/r $work/archives" -e '/@ARCHIVES@/d' packaging/formula.rb >"$made/safe-swap-sh.rb"
}

build "$work/native"
version=$("$work/native" --version | cut -d ' ' -f 2)
platforms=''
for target in $targets; do
	os=${target%/*} arch=${target#*/}
	tree=$work/safe-swap-sh_${version}_${os}_$arch
	lay_out
	pack "${tree##*/}.tar.gz" "$tree"
	npm_platform_package
	[ "$os" != linux ] || linux_packages
done
npm_main_package
formula

(cd "$made" && sha256sum -- *) >"$work/SHA256SUMS"
mv "$made"/* "$work/SHA256SUMS" "$out"
cat "$out/SHA256SUMS"
[ -n "$url" ] || echo "The formula names the archives in $out. For one to publish, give --url." >&2
