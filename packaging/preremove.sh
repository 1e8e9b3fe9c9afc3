#!/bin/sh
# Runs before the .deb or the .rpm goes, and stops that if something would be left without a shell.
# dpkg says "remove" and rpm says 0, unless it is an upgrade.
case $1 in remove | 0) ;; *) exit 0 ;; esac

# shellcheck disable=SC3013 # every sh that is in use has -ef
is_the_program() { [ "$1" -ef /usr/bin/safe-swap-sh ]; }

obstacles() {
	while IFS=: read -r user _ _ _ _ home shell; do
		! is_the_program "$shell" || echo "It is the login shell of $user. Change that with chsh."
		! is_the_program "$home/.local/share/safe-swap/bin/safe-swap-splice" ||
			echo "The agents of $user run it directly. As $user, run: safe-swap-sh --setup --remove"
	done </etc/passwd
	# shellcheck disable=SC2009 # pgrep does not see the environment
	ps axeww 2>/dev/null | grep -o ' SHELL=/[^=]*twins/[0-9a-z]*/[a-z]*sh' | sort -u | while read -r shell; do
		! is_the_program "${shell#SHELL=}" || echo "A program that --wrap has started is still running. Quit it."
	done
}

found=$(obstacles)
if [ -n "$found" ]; then
	printf 'safe-swap-sh is still needed:\n%s\n' "$found" >&2
	exit 1
fi
echo "Agents that are set up go on working, with their user's own copy of safe-swap-sh."
echo "To take that away too, each user runs: ~/.local/share/safe-swap/safe-swap-sh --setup --remove"
