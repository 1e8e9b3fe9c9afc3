//go:build real && linux

package web

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "safeswap/internal/testenv"
)

func script(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	Must(t, err)
	return string(text)
}

func (p project) timeline() browser { return p.open("--ui") }

func (b browser) hasEntries(want string) {
	b.Helper()
	b.expect(`textOf("#entries :is(.title, .text)")`, want)
}

func TestRealTheTimelineOfRealisticWorkLooksRight(t *testing.T) {
	p := newProject(t, script(t, "shop.sh"))
	p.Guard() // the agent tries to remove its home
	p.agent(script(t, "shop-timeline.sh"))
	p.Jail = nil
	b := p.timeline()
	b.resize(1100, 1120)
	b.sees("claude session 7f3a91c2", "Clean up the repository", "claude Edit", "1 file +3 −2", "changed src/cart.js", "deleted docs/pricing.md")
	b.expect(`textOf(".flag .badge, .entry.outside .badge")`, "refused|NOT swapped|git|outside|git")
	b.await(`/^\d\d:\d\d:\d\d$/.test(all("time")[0].innerText)`)
	b.pressIn("src/cart.js", "claude Edit")
	b.await(`textOf("mark").includes("code")`)
	b.await(`!all(".totals").some((element) => element.matches(":empty") && element.getBoundingClientRect().top < innerHeight)`)
	b.ask("scrollTo(0, 0)")
	b.looksRight("timeline")

	b.resize(1100, 640)
	b.pressIn("Clean up", "Take back this prompt…")
	b.press("docs/pricing.md")
	b.sees("+# Pricing", "branch discounts")
	b.looksRight("rewind")
	b.do(chromedp.KeyEvent(kb.Escape))

	b.press("Store")
	b.sees("What the store holds", "~/project")
	b.expect(`all("tbody tr:first-child td").filter((cell) => cell.innerText).map((cell) => cell.dataset.kind)`, "regenerable,removed work,old versions,checkpoints,total")
	b.looksRight("store")
}

func TestRealNewEntriesAppearWithoutMovingWhatIsRead(t *testing.T) {
	p := newProject(t, "seq 60 >a")
	b := p.timeline()
	b.sees("Nothing has been recorded here yet")
	p.agent(`prompt first; run 'seq 100 160 >a'; stop`)
	b.hasEntries("first|seq 100 160 >a")
	b.press("seq 100")
	b.sees("+160")
	b.ask(`(window.read = all(".line")[70]).scrollIntoView({ block: "center" })`)
	const place = "read.getBoundingClientRect().top"
	before := b.ask(place)
	p.agent(`echo mine >mine; prompt second; for n in $(seq 45); do run "echo $n >b"; done; stop`)
	b.sees("echo 45 >b", "echo 1 >b", "You, an editor or a server", "Show 47 new entries")
	b.await("Math.abs(" + place + " - " + before + ") < 2") // scrolling goes by whole pixels
	b.await(`document.activeElement.innerText.includes("seq 100")`)
	b.press("new entries")
	b.await(`document.activeElement.innerText.includes("second")`)

	b.reload()
	b.sees("not all its entries are shown")
	b.lacks("seq 100")
	b.press("second")
	b.expect(`textOf(".prompt > details .line.added")`, "+45")
	b.press("Show older entries")
	b.sees("seq 100")
	b.lacks("Show older entries")
}

func TestRealDiffsImagesHistoryAndSearch(t *testing.T) {
	const pixel = `printf 'GIF89a\001\0\001\0\200\0\0%s\0\0\0,\0\0\0\0\001\0\001\0\0\002\002D\001\0;'`
	p := newProject(t, "echo 'let total = 1' >a.js; echo b >b.js; "+pixel+" AAA >dot.gif")
	p.Sh(pixel + ` zzz >"$TMPDIR/new.gif"`)
	p.agent(`prompt '<b>rename</b> it'; run 'sed -i s/total/sum/ a.js'; run 'sed -i s/1/2/ a.js'; run 'cp "$TMPDIR/new.gif" dot.gif'; stop
		session=other; prompt extend; run 'cat "$TMPDIR/../home/project/a.js" >/dev/null; date +needle >>b.js'; stop`)
	b := p.timeline()
	b.press("<b>rename</b> it")
	b.expect(`textOf(".prompt > details mark")`, "total|1|sum|2")
	b.expect(`all("img").map((image) => image.alt + image.naturalWidth) + new Set(all("img").map((image) => image.src)).size + all("b").length`, "Before1,After120")
	b.pressIn("a.js", "Its history")
	b.sees("The history of a.js")
	b.hasEntries("<b>rename</b> it|sed -i s/total/sum/ a.js|sed -i s/1/2/ a.js")
	b.press("Show all files")
	b.sees("extend")
	for _, c := range [][2]string{
		{"DOT.GIF", `<b>rename</b> it|cp "$TMPDIR/new.gif" dot.gif`}, {"sum = 2", "<b>rename</b> it|sed -i s/1/2/ a.js"}, {"nowhere", ""},
	} {
		b.enters("Search", c[0])
		b.hasEntries(c[1])
	}
	b.sees("Nothing matches.")
	b.enters("Search", "exten")
	b.sees("needle")
	b.lacks("rename")
	b.enters("Search", "")
	b.sees("rename")
	b.reach("", "Session")
	b.do(chromedp.KeyEvent(kb.End))
	b.lacks("extend")
	b.sees("rename")
}

func TestRealEachReversalIsShownDoneAndUndone(t *testing.T) {
	p := newProject(t, "echo a >a; echo b >b; echo far >~/far")
	p.agent(`prompt one; run 'echo 1 >>a; echo 1 >>b'; stop; echo mine >mine; prompt two; run 'echo 2 >>a; echo new >new; git branch topic'; run 'rm ~/far'; stop`)
	const state = "cat *; cat ~/far 2>/dev/null || :; git branch --format='%(refname:short)'"
	const now = "a 1 2 b 1 mine new main topic"
	b := p.timeline()
	b.press("echo 1 >>a")
	b.press("rm ~/far")
	for _, c := range []struct{ row, button, yes, shows, files, want string }{
		{"two", "Take back this prompt…", "Take back", "topic", "restore|~/far|restore|a|set aside|new", "a 1 b 1 mine far main"},
		{"one", "Rewind to here…", "Rewind", "which may be your own: mine", "restore|a|restore|b|set aside|mine|set aside|new", "a b main"},
		{"changedb", "Restore this file…", "Restore", "Make b what it was", "restore|b", "a 1 2 b mine new main topic"},
		{"deleted~/far", "Restore this file…", "Restore", "Make ~/far what it was", "restore|~/far", "a 1 2 b 1 mine new far main topic"},
	} {
		b.ask(`all(".prompt > details > summary")[` + map[bool]string{true: "1", false: "0"}[c.row == "one"] + `].focus()`)
		b.pressIn(c.row, c.button)
		b.sees(c.shows)
		b.expect(`textOf("dialog :is(.kind, .name)")`, c.files)
		p.expect(state, now)
		b.press(c.yes)
		b.sees("--undo ")
		p.expect(state, c.want)
		b.press("Undo…")
		b.sees("will change")
		b.press("Undo")
		b.sees("Undid ")
		b.press("Close")
		p.expect(state, now)
	}
}

func TestRealAConflictHasItsWaysAndAStalePreviewDoesNothing(t *testing.T) {
	p := newProject(t, "echo a >a; echo b >b")
	p.agent(`prompt one; run 'echo 1 >>a; echo 1 >>b'; stop; sleep 0.05; echo mine >>a`)
	b := p.timeline()
	b.press("Take back this prompt…")
	b.sees("1 conflict stands in the way", "changed from outside too")
	b.expect(`textOf("dialog button")`, "Cancel|Skip these, and do the rest…|Replace these too…")
	b.press("Skip these")
	b.press("Take back")
	b.sees("Skipped 1 conflict.")
	p.expect("cat a b", "a 1 mine b")
	b.press("Close")

	b.press("Take back this prompt…")
	b.press("Replace these too…")
	b.sees("kept in the receipt")
	p.Sh("echo unseen >>a")
	b.press("Take back")
	b.sees("Nothing was touched")
	p.expect("cat a", "a 1 mine unseen")
	b.press("Look again")
	b.press("restore")
	b.sees("-unseen")
	b.press("Take back")
	b.sees("Took back")
	b.press("Close")
	p.expect("cat a b", "a b")
	b.reload()
	b.sees("rewound one", "Took back the prompt “one”.", "Undo…")
}
