#!/bin/sh
# Builds a throwaway project, destroys parts of it through safe-swap-sh, and brings them back.
set -eu
command -v safe-swap-sh >/dev/null || { echo "Install safe-swap-sh first: ./install.sh" >&2 && exit 1; }

# A home of its own, so that your store and settings stay out of it.
demo=$(mktemp -d)
trap 'SAFE_SWAP=off rm -rf "$demo"' EXIT
export HOME="$demo" SAFE_SWAP_HOME="$demo/.safe-swap" SAFE_SWAP_CONFIG=/dev/null GIT_CONFIG_GLOBAL="$demo/.gitconfig"
git config --global user.name Demo
git config --global user.email demo@example.com
git config --global init.defaultBranch main
git init -q --bare "$demo/remote.git"
git clone -q "$demo/remote.git" "$demo/project" 2>/dev/null
cd "$demo/project"
echo 'int main(void) { return 0; }' >main.c
git add main.c && git commit -qm 'Start' && git commit -qm 'Go on' --allow-empty && git push -q origin main
mkdir notes && echo 'an idea' >notes/todo.txt && echo '/* a day of work */' >>main.c
cp -R . "$demo/before"

agent() { printf '\nagent$ %s\n' "$1" && safe-swap-sh -c "$1"; }
undo() { printf '\nyou$ safe-swap-sh --undo last\n' && safe-swap-sh --undo last; }

agent 'rm -rf notes'
undo
agent 'git reset --hard HEAD~'
undo
agent 'git push -q --force origin HEAD~:main'
undo

printf '\nSomeone else pushes a commit.\n'
git clone -q "$demo/remote.git" "$demo/theirs"
git -C "$demo/theirs" commit -qm 'Their work' --allow-empty
git -C "$demo/theirs" push -q
if agent 'git push -q --force origin main'; then exit 1; fi

diff -r -x .git . "$demo/before"
test "$(git -C "$demo/remote.git" rev-list --count main)" = 3
printf '\nEverything is back, and their commit is still there.\n'
