//go:build real && linux

package web

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

func (p project) review() browser { return p.open("--ghost", "ui") }

func needOverlay(t *testing.T) {
	if platform.IsPortable {
		t.Skip("a view that is a copy does not show the agent what the user does")
	}
}

func (b browser) hasTicked(want string) {
	b.Helper()
	b.expect(`textOf(".change:has(> input:checked) > details > summary .name")`, want)
}

func TestRealChoicesLastAndNewsArrivesUnticked(t *testing.T) {
	p := ghostProject(t, "echo a >a; echo b >b; echo gone >gone")
	p.Configure("[ghost]\nverify = 'echo x >report.txt'")
	p.inView("rm gone; echo 2 >>a; echo 2 >>b; git commit -qm work a")
	b := p.review()
	b.hasTicked("gone|.git|a|b")
	b.press("Apply gone")
	p.inView("git status; echo 3 >>b") // entering the view leaves the deletion and the commit what they are
	for _, again := range []func(){func() { b.completes("Verify") }, func() { b.completes("Refresh") }, b.reload} {
		again()
		b.hasTicked(".git|a")
		b.expect(`textOf("summary:has(.news) :is(.name, .news)")`, "b|updated|report.txt|new")
	}
	p.inView("ls")
	b.completes("Apply selected (2)")
	b.sees("Applied 2 changes.")
	p.expect("ls; cat a b; git log -1 --format=%s", "a b gone a 2 b work")

	p.inView("ls")
	b.press("Discard…")
	b.sees("Discard 3 changes?")
	b.completes("Discard")
	b.sees("Discarded 3 changes.", "The view has no changes.")
}

func TestRealACommitHasTheRiskOfItsPaths(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	p.inView("echo A=1 >.env; mkdir migrations; echo 'drop table t;' >migrations/2.sql; echo 2 >>a; git add -A; git commit -qm work")
	b := p.review()
	b.press("Low risk only")
	b.hasTicked("a")
	b.press("commits")
	b.expect(`textOf(".commits .row :is(.badge, .name)")`, "high|.env|high|migrations/2.sql|low|a")
	b.press("Apply .git")
	for _, answer := range []string{"Cancel", "Apply"} {
		p.expect("git log --format=%s", "First version")
		b.press("Apply selected (2)")
		b.sees("1 is of high risk", ".env: a file for secrets")
		b.completes(answer)
	}
	p.expect("git log --format=%s", "work First version")
}

func TestRealACommitIsNotAppliedPastARejectedEdit(t *testing.T) {
	needOverlay(t)
	p := ghostProject(t, "echo 1 >f")
	p.inView("echo agent >f; git commit -qam work")
	p.Sh("sleep 0.03; echo user >f")
	b := p.review()
	b.completes("Keep mine")
	b.sees("Apply selected (0)")
	b.press("Select all")
	b.press("Apply selected (1)")
	b.sees("The commits also hold these, which are not selected as files changed f")
	p.Sh("echo later >f")
	p.expect(`"$SHIM" -c 'cat f'`, "later")
}

func TestRealADoubleClickAppliesOnlyWhatTheFirstClickSaw(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	p.inView("echo b >b")
	b := p.review()
	p.inView("echo late >late")
	b.do(chromedp.Click(chromedp.CSS("#apply")), chromedp.DoubleClick(chromedp.CSS("#apply"))) // which sends only the second half
	b.sees("Applied 1 change.", "late new")
	b.do(chromedp.Click(chromedp.CSS("#apply"))) // a slow second click
	b.completes("Refresh")
	b.sees("Apply selected (0)")
	p.expect("ls", "a b")
}

func TestRealConflictsShowBothSidesAndHaveTheirWays(t *testing.T) {
	needOverlay(t)
	p := ghostProject(t, "for f in apart same other back below deleted; do seq 9 >$f; done")
	p.inView("sed -i s/1/agent/ apart same other back deleted")
	Settle()
	p.Sh("sed -i s/9/user/ apart back; sed -i s/1/user/ same other below; rm deleted")
	p.inView("sed -i s/user/built-on/ below")
	b := p.review()
	const conflicts = `textOf(".change:has(.sides) > details > summary .name")`
	b.expect(conflicts, "apart|back|deleted|other|same")
	b.hasTicked("below")
	b.sees("changed deleted conflict", "The real file was deleted after", "Here the file is deleted.", "The two cannot be merged.")
	b.expect(`textOf("[data-key=apart] .side :is(h3, .added)")`, "Yours|+user|The agent's|+agent|What a merge would add to yours|+agent")
	b.expect(`textOf("[data-key=same] button")`, "Keep mine|Take the agent's")

	p.Sh("seq 9 >back")
	b.completes("Refresh")
	for _, way := range [][2]string{{"apart", "Merge both"}, {"deleted", "Keep mine"}, {"other", "Take the agent's"}, {"same", "Keep mine"}} {
		b.pressIn(way[0]+"conflict", way[1])
		b.await(`!document.querySelector(".busy")`)
	}
	b.expect(conflicts, "")
	p.expect("head -qn1 apart other", "1 user")
	b.press("Select all")
	b.completes("Apply selected (4)")
	p.expect("ls; head -qn1 apart back below other same; tail -n1 apart", "apart back below other same agent agent built-on agent user user")
}

func TestRealThousandsOfFilesAreNotAppliedUnseen(t *testing.T) {
	p := ghostProject(t, "echo dist/ >.gitignore")
	p.inView(`mkdir -p gen/deep src dist; for i in $(seq 1500); do echo $i >gen/$i; echo $i >gen/deep/$i; done
		for i in 1 2 3; do echo $i >src/$i.c; echo $i >dist/$i.js; done`)
	b := p.review()
	b.sees("Apply selected (0)", "gen/ 3,000 changes", "Ignored build output 3 changes")
	b.expect(`all(".change").length`, "0")
	b.press("Select all")
	b.sees("Apply selected (3,003)")
	b.press("None")
	b.press("Apply all in src/")
	b.do(chromedp.KeyEvent(kb.ArrowUp + " "))
	b.sees("Apply selected (3,003)")
	b.press("3,000 changes")
	b.press("Apply gen/1")
	b.await(`all("[type=checkbox]")[0].indeterminate`)
	b.press("Show more (1,301 not shown)")
	b.sees("1,101 not shown")

	b.ask("document.getElementById('filter').focus()")
	b.press("None")
	b.enters("Filter", "deep/150")
	b.press("Select all")
	b.hasTicked("gen/deep/150|gen/deep/1500")
	b.enters("Filter", "src")
	b.press("Select all")
	b.press("Apply selected (5)")
	b.sees("2 are folded away, filtered out or further down", "gen/deep/1500")
	b.completes("Apply")
	p.expect("find gen src -type f | sort; ls", "gen/deep/150 gen/deep/1500 src/1.c src/2.c src/3.c gen src")
}

func TestRealTextIsShownAsItIsWritten(t *testing.T) {
	const writing = "10\u00a0km 全角\u3000空白 می\u200cخواهم"
	p := ghostProject(t, `printf 'one\r\nthe old word\r\n' >dos.txt`)
	p.inView(`printf '# caf\351\nKEY = "AKIA%s"\n' ABCDEFGHIJKLMNOP >latin.py; printf 'one\r\nthe new word\r\n' >dos.txt; seq 6100 >long
		echo '` + writing + `' >'two  spaces '; echo '<script>document.title = 1</script>` + "\u202e" + `' >'<img src=x>'`)
	b := p.review()
	for _, row := range []string{"latin.py", "<img src=x>", "dos.txt", "two  spaces"} {
		b.pressIn(row, "+")
	}
	b.sees("latin.py an added line looks like a key", `+# caf\xe9`, "+"+writing, `</script>\u202e`)
	b.expect(`textOf("[data-key='dos.txt'] .line:not(.remark)") + textOf("mark")`, " one|-the old word|+the new wordold|new")
	b.expect(`textOf(".spaces") + document.title + all("img, main script").length`, "  | Ghost review0")
	b.press("6100 changed lines")
	for _, rest := range []string{"5,101", "4,101", "3,101", "2,101", "1,101", "101"} {
		b.press("Show more (" + rest + " lines")
	}
	b.await(`textOf("[data-key=long] .line:last-child") == "+6100"`)
}

func TestRealVerifyShowsTheEndCanBeCancelledAndGoesStale(t *testing.T) {
	p := ghostProject(t, `echo '{"scripts": {"test": "sh check"}}' >package.json; echo a >a
		echo 'seq 200; printf "\033[31mthe end\033[0m\n"; while test -e wait; do sleep 0.05; done' >check`)
	p.inView("echo more >>a; touch wait")
	b := p.review()
	b.pressIn("changeda", "+1")
	b.press("Verify")
	b.sees("package.json suggests", "sh check")
	b.press("Approve and run")
	b.sees("The test is running.", "200 the end")
	b.await(`log.scrollTop > 0 && log.scrollTop + log.clientHeight >= log.scrollHeight - 1`)
	b.expect(`textOf("button[aria-disabled=true]")`, "Refresh|Discard…|Apply selected (2)")
	b.completes("Cancel the test")
	b.sees("The test was cancelled")

	p.inView("rm wait")
	b.completes("Verify")
	b.sees("passed The test passed", "+more")
	b.lacks("stale")
	p.inView("echo later >later")
	b.completes("Refresh")
	b.sees("stale The test passed", "+more")
}

func TestRealTheUndoLastsAndADiscardComesBackUnderNewWork(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	p.inView("echo b >b; echo c >c")
	b := p.review()
	b.press("Apply c")
	b.completes("Apply selected (1)")
	b.completes("Refresh")
	b.reload()
	b.sees("Applied 1 change.", "--undo ")
	b.press("Discard…")
	b.completes("Discard")
	b.sees("Discarded 1 change.")
	b.expect("discard.ariaDisabled", "true")

	p.inView("echo d >d")
	b.press("Undo…")
	b.sees("restore c in the ghost view")
	b.lacks(".safe-swap")
	b.press("Undo")
	b.sees("Undid ")
	b.press("Close")
	b.expect(`textOf(".change .name")`, "c|d")
	b.press("Done earlier")
	b.sees("Applied 1 change.", "Discarded 1 change. That has been undone.")
}

func TestRealBothViewsSayWhatIsWrongAndRecover(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	b := newBrowser(t)
	for _, args := range []string{"--ghost ui", "--ui"} {
		address, server := p.serve(strings.Fields(args)...)
		b.do(chromedp.Navigate(address + "wrong"))
		b.sees("Wrong token")
		b.ask("(sessionStorage.isSlow = true, location.href = " + quoted(address) + ")")
		b.await(`/^(Comparing|Reading) the .*…$/.test(textOf("main"))`)
		b.ask("answer()")
		b.sees("~/project")
		b.lacks("Wrong token")
		Must(t, server.Process.Kill())
		if args != "--ui" { // which looks again by itself
			b.press("Refresh")
		}
		b.sees("The server has stopped. Start it again")
	}
}

func TestRealTheReviewOfRealisticWorkLooksRight(t *testing.T) {
	p := ghostProject(t, script(t, "shop.sh"))
	p.Configure("[ghost]\nverify = 'sh test/run.sh'")
	p.agent(script(t, "shop-ghost.sh"))
	b := p.review()
	b.completes("Verify")
	b.pressIn("src/cart.js", "+")
	b.sees("The test passed", "Merge both", "discount")
	b.resize(1100, 1240)
	b.ask("scrollTo(0, 0)")
	b.looksRight("ghost")
}
