#!/bin/sh
# Runs before the .deb or the .rpm goes. dpkg says "remove" and rpm says 0, unless it is an upgrade.
case $1 in remove | 0) ;; *) exit 0 ;; esac
users=$(grep -E ':(/usr)?/bin/safe-swap-sh$' /etc/passwd | cut -d : -f 1)
if [ -n "$users" ]; then
	printf 'safe-swap-sh is the login shell of:\n%s\nChange that with chsh first.\n' "$users" >&2
	exit 1
fi
echo "Agents that are set up go on working, with their user's own copy of safe-swap-sh."
echo "To take that away too, each user runs: ~/.local/share/safe-swap/safe-swap-sh --setup --remove"
