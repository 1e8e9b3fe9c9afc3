package testenv

import (
	"fmt"
	"strings"
)

// Repository makes the project of Files a repository with a remote, a second
// branch, two stashes and every kind of uncommitted work.
const Repository = `git config --global user.name Dev; git config --global user.email dev@example.com
git config --global protocol.file.allow always
git init -q -b main; git init -q --bare -b main ~/remote.git; git remote add origin ~/remote.git
printf 'out/\n.env\n' >.gitignore; echo old >gone.txt; git add -A; git commit -qm one
git rm -q gone.txt; echo two >>a.txt; git commit -qam two; git push -qu origin main
git switch -qc topic; echo topic >>src/main.c; mkdir new; echo topic >new/f; git add -A; git commit -qm topic; git switch -q main
for n in 1 2; do echo "stash $n" >>b.txt; git stash -q; done
echo unstaged >>a.txt; echo staged >>src/lib/util.c; git add src; echo more >>src/lib/util.c
echo added >added.txt; git add added.txt; mkdir -p drafts/empty; echo idea >drafts/idea; echo loose >loose.txt
`

// describeRepository adds all that an undo has to bring back in the git
// directory, in its work trees' and its submodules', and checks that no object is missing.
func (w *World) describeRepository(state Snapshot, dir, name string) {
	const script = `cd "$0"; for head in $(find . -name HEAD -not -path '*/logs/*' -not -path '*/refs/*' -not -path './safe-swap/*'); do
		d=${head%/HEAD}; g="git --git-dir=$d --work-tree=."
		{ $g for-each-ref --format='%(refname) %(objectname)'
		$g ls-files --stage -v | sed 's/^/index /'
		$g config --local --list | sed 's/^/config /'
		$g log -g --date=raw --format='stash %H %gd %gs' refs/stash -- 2>/dev/null | nl
		$g fsck --connectivity-only --no-dangling --no-reflogs 2>&1 | grep -E 'missing|broken'
		(cd $d; grep -rs '' HEAD MERGE_HEAD MERGE_MSG CHERRY_PICK_HEAD rebase-merge sequencer); } | sed "s|^|$d |"
	done`
	jail := w.Jail
	w.Jail = nil
	r := w.Run("/bin/sh", "-c", script, dir)
	w.Jail = jail
	for line := range strings.Lines(r.Stdout) {
		state[fmt.Sprintf("%s: %s", name, strings.TrimSpace(line))] = "there"
	}
}
