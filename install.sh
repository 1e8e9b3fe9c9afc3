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
Uninstalling takes the agents' set-ups away first. It leaves the store and
the config where they are.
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

data=${XDG_DATA_HOME:-${HOME-}/.local/share}/safe-swap

# Nothing may be left without a shell, so this stops if something would start the binary after it has gone.
check_nothing_needs_it() {
	users=$({ getent passwd || dscl . -list /Users UserShell || cat /etc/passwd; } 2>/dev/null |
		program=$program awk -F '[: ] *' '$NF == ENVIRON["program"] { printf " %s", $1 }')
	[ -z "$users" ] || die "$program is the login shell of$users; change that with chsh first"
	# shellcheck disable=SC2009 # pgrep does not see the environment
	ps axeww 2>/dev/null | grep -o ' SHELL=/[^=]*twins/[0-9a-z]*/[a-z]*sh' | while read -r shell; do
		! is_the_program "${shell#SHELL=}" || exit 1
	done || die "a program that --wrap has started is still running; quit it first"
}

# shellcheck disable=SC3013 # every sh that is in use has -ef
is_the_program() { [ "$1" -ef "$program" ]; }

# The set-ups run a copy of the binary, with a link to its source if it follows that. An earlier release's run the binary itself.
setups_are_its_own() {
	if [ -e "$data/source" ]; then
		is_the_program "$data/source"
	elif [ -e "$data/bin/safe-swap-splice" ]; then
		is_the_program "$data/bin/safe-swap-splice" || cmp -s "$data/safe-swap-sh" "$program"
	fi
}

remove_setups() {
	if ! setups_are_its_own; then
		echo "The agents' set-ups stay, because they belong to another installation. To take them away: safe-swap-sh --setup --remove"
		return
	fi
	# An earlier release lacks this option, and also the removal of all set-ups at once.
	if "$program" --help --man >/dev/null 2>&1; then
		"$program" --setup --remove
		return
	fi
	for ledger in "$data"/*.setup; do
		agent=${ledger##*/}
		[ ! -e "$ledger" ] || "$program" --setup "${agent%%.*}" --remove || :
		[ ! -e "$ledger" ] || die "${agent%%.*} is still set up; install this release, and then uninstall"
	done
}

if $uninstall; then
	if [ -e "$program" ]; then
		check_nothing_needs_it
		remove_setups || die "an agent is still set up, so nothing was uninstalled"
	else
		echo "There is no $program."
		[ ! -e "$data/safe-swap-sh" ] || echo "To take the agents' set-ups away: $data/safe-swap-sh --setup --remove"
	fi
	discard "$program" "$bin/.safe-swap-twins" "$manual" "$for_bash" "$for_zsh" "$for_fish"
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
# A verb renews the copy that the agents' set-ups run.
if is_the_program "$data/source" && "$program" --plan true >/dev/null 2>&1; then
	echo "To check your agents' set-ups: safe-swap-sh --doctor"
else
	echo "Next, put it under your agents: safe-swap-sh --setup"
fi
case :$PATH: in
*:"$bin":*) ;;
*) echo "It is not on your PATH yet. Add to your profile: export PATH=\"$bin:\$PATH\"" ;;
esac
