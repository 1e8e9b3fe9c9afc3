#!/bin/sh
# Runs after the .deb or the .rpm has gone. dpkg says "remove" or "purge" and rpm says 0, unless it is an upgrade.
case $1 in remove | purge | 0) rm -rf /usr/bin/.safe-swap-twins ;; esac
