#!/bin/sh
# Builds and installs safe-swap-sh. Needs Go, and no root.
set -eu

usage() {
	cat <<'END'
usage: install.sh [--prefix DIR] [--from GIT_URL [--ref BRANCH_OR_TAG]]
       install.sh [--prefix DIR] --uninstall

Installs DIR/bin/safe-swap-sh, built from this checkout or from GIT_URL,
and its manual page and completions under DIR/share.
DIR is $PREFIX, else /usr/local for root, else ~/.local.
Uninstalling leaves the store and the config where they are.
END
}

die() {
	printf 'install.sh: %s\n' "$1" >&2
	exit "${2:-1}"
}

prefix=${PREFIX-} from='' ref='' uninstall=false
while [ $# -gt 0 ]; do
	option=$1 value=${2-}
	case $option in
	--*=*) value=${option#*=} option=${option%%=*} ;;
	--prefix | --from | --ref) [ $# -lt 2 ] || shift ;;
	esac
	shift
	case $option in
	--prefix) prefix=$value ;;
	--from) from=$value ;;
	--ref) ref=$value ;;
	--uninstall) uninstall=true value=none ;;
	-h | --help) usage && exit ;;
	*) usage >&2 && die "unknown argument: $option" 2 ;;
	esac
	[ -n "$value" ] || die "$option needs a value" 2
done
[ -n "$from" ] || [ -z "$ref" ] || die "--ref needs --from" 2

if [ -z "$prefix" ]; then
	if [ "$(id -u)" = 0 ]; then prefix=/usr/local; else prefix=${HOME:?}/.local; fi
fi
case $prefix in
/*) ;;
\~ | \~/*) prefix=$HOME${prefix#?} ;;
*) prefix=$PWD/$prefix ;;
esac
bin=${prefix%/}/bin
program=$bin/safe-swap-sh
share=${prefix%/}/share
manual=$share/man/man1/safe-swap-sh.1
for_bash=$share/bash-completion/completions/safe-swap-sh
for_zsh=$share/zsh/site-functions/_safe-swap-sh
for_fish=$share/fish/vendor_completions.d/safe-swap-sh.fish

# The installer may itself run under the shim, and its leftovers need no receipt.
discard() { SAFE_SWAP=off rm -rf "$@"; }

if $uninstall; then
	[ -e "$program" ] || echo "There is no $program."
	discard "$program" "$bin/.safe-swap-twins" "$manual" "$for_bash" "$for_zsh" "$for_fish"
	for ledger in "${XDG_DATA_HOME:-${HOME-}/.local/share}"/safe-swap/*.setup; do
		[ ! -e "$ledger" ] || echo "$(basename "${ledger%.*.setup}") is still set up to use it, and is no longer protected."
	done
	echo "Uninstalled. What it kept is still in the store (by default ~/.safe-swap)."
	exit
fi

command -v go >/dev/null || die "Go 1.26 or later is needed to build: https://go.dev/dl/"
{ mkdir -p "$bin" && [ -w "$bin" ]; } || die "cannot write to $bin; choose another place with --prefix"
work=$(mktemp -d)
fresh=$bin/.safe-swap-sh.$$
trap 'discard "$work" "$fresh"' EXIT
trap 'exit 130' HUP INT TERM

source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
if [ -n "$from" ]; then
	source=$work/source
	git clone --quiet ${ref:+--branch "$ref"} -- "$from" "$source" || die "cannot clone $from"
fi
[ -d "$source/cmd/ssh-shell" ] || die "$source is not a checkout of safe-swap-sh; name one with --from GIT_URL"

echo "Building..."
(cd "$source" && CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags='-s -w' -o "$fresh" ./cmd/ssh-shell) ||
	die "the build failed"
chmod 755 "$fresh"
# A rename, so that shells that are running keep a whole binary.
SAFE_SWAP=off mv -f "$fresh" "$program"

put() { mkdir -p "${1%/*}" && cat >"$1"; }
{
	put "$manual" <"$source/docs/safe-swap-sh.1" && "$program" --completion bash | put "$for_bash" &&
		"$program" --completion zsh | put "$for_zsh" && "$program" --completion fish | put "$for_fish"
} || echo "The manual page and the completions could not be put under $share." >&2

# Prove it, with a home and a store of its own.
mkdir -p "$work/home/project/build"
echo proof >"$work/home/project/build/file"
try() { env -i PATH="$PATH" HOME="$work/home" SAFE_SWAP_CONFIG=/dev/null "$program" "$@" >>"$work/log" 2>&1 </dev/null; }
if ! (cd "$work/home/project" && try -c 'rm -rf build' && [ ! -e build ] && try --undo last && [ "$(cat build/file)" = proof ]); then
	cat "$work/log" >&2
	die "$program is installed, but a delete and undo with it failed: do not rely on it"
fi

echo "Installed $program. A delete and its undo worked."
echo "Next, put it under your agent: safe-swap-sh --setup claude|codex|gemini|opencode, or safe-swap-sh --wrap AGENT"
case :$PATH: in
*:"$bin":*) ;;
*) echo "It is not on your PATH yet. Add to your profile: export PATH=\"$bin:\$PATH\"" ;;
esac

config=${SAFE_SWAP_CONFIG:-${XDG_CONFIG_HOME:-${HOME-}/.config}/safe-swap/config.toml}
if ! grep -qs '^ *auto *=' "$config"; then
	echo "What is removed takes disk space until you free it. With retention.auto, whatever is over a week old and past 10 GB is deleted for good."
	answer=''
	# A config of the user's own would hide the system's.
	if [ -t 0 ] && [ -t 1 ] && [ ! -e "$config" ] && [ ! -e /etc/safe-swap/config.toml ]; then
		printf 'Switch that on? [y/N] '
		read -r answer || :
	fi
	case $answer in
	[yY]*) printf '[retention]\nauto = true\n' | put "$config" ;;
	*) echo "To switch it on, put auto = true under [retention] in $config" ;;
	esac
fi
