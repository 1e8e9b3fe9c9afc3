//go:build real && linux

package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "safeswap/internal/testenv"
)

// browser is a headless Chromium. It finds things by the words that a user sees, and reaches them by the keyboard.
type browser struct {
	testing.TB
	tab context.Context
}

// helpers are put into each document before its own scripts.
const helpers = `
window.problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => problems.push(event.violatedDirective));
if (location.protocol == "http:" && sessionStorage.isSlow) { // the server's answers wait for a call of answer
	delete sessionStorage.isSlow;
	const real = fetch, gate = new Promise((resolve) => (window.answer = resolve));
	window.fetch = (...args) => gate.then(() => real(...args));
}
window.all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
window.textOf = (selector) => all(selector).map((element) => element.innerText).join("|");
window.shown = () => (document.querySelector("dialog[open]") ?? document.body).innerText.replace(/[ \n\t]+/g, " ");
window.isNamed = (element, name, row) => element.matches("button, input, select, summary") &&
	(element.ariaLabel || element.innerText).includes(name) && (element.closest("li") ?? element).textContent.includes(row);
window.isCovered = (element) => {
	const { left, right, top } = element.getBoundingClientRect();
	return !element.contains(document.elementFromPoint((left + right) / 2, top + 3));
};`

func newBrowser(t testing.TB) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Need(t, "chromium")),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(time.Minute))
	limit, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	allocator, free := chromedp.NewExecAllocator(limit, options...)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(func() { closeTab(); free(); stop() })
	b := browser{t, tab}
	b.resize(1100, 760)
	_, err := chromedp.Call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: helpers})
	Must(t, err)
	return b
}

// open serves a view of the project, and returns once it has loaded. The test fails if the page has had any error of its own.
func (p project) open(args ...string) browser {
	address, _ := p.serve(args...)
	b := newBrowser(p.T)
	b.do(chromedp.Navigate(address))
	b.awaitLoad()
	p.T.Cleanup(func() { b.expect("problems", "") })
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	Must(b, chromedp.Do(b.tab, actions...))
}

func (b browser) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

func (b browser) reload() {
	b.do(chromedp.Reload())
	b.awaitLoad()
}

func (b browser) awaitLoad() { b.Helper(); b.await(`all("main[aria-busy=false]").length`) }

func (b browser) ask(expression string) string {
	b.Helper()
	answer, err := chromedp.Run(b.tab, chromedp.Evaluate[string]("String("+expression+")"))
	Must(b, err)
	return answer
}

// expect waits until the expression has that value. It passes over errors, since the page may be loading.
func (b browser) expect(expression, want string) {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		got, err := chromedp.Run(b.tab, chromedp.Evaluate[string]("String("+expression+")"))
		if got == want && err == nil {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s: got %q (%v), want %q. The page says: %.3000s", expression, got, err, want, b.ask("problems + shown()"))
		}
	}
}

func (b browser) await(condition string) { b.Helper(); b.expect("Boolean("+condition+")", "true") }

func quoted(text string) string {
	literal, _ := json.Marshal(text)
	return string(literal)
}

// sees waits for the texts in the dialog, or in the page if none is open.
func (b browser) sees(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.await("shown().includes(" + quoted(text) + ")")
	}
}

func (b browser) lacks(text string) { b.Helper(); b.await("!shown().includes(" + quoted(text) + ")") }

// reach moves the focus with Tab alone, to the next control with that name in a row with that text. It has to be in sight then.
func (b browser) reach(row, name string) {
	b.Helper()
	isIt := fmt.Sprintf("((element) => isNamed(element, %s, %s) && element.ariaDisabled != 'true')", quoted(name), quoted(row))
	b.await(`all("dialog[open] *, body:not(:has(dialog[open])) *").some(` + isIt + ")")
	for tabs := 0; b.ask(isIt+"(document.activeElement)") != "true"; tabs++ {
		if b.do(chromedp.KeyEvent(kb.Tab)); tabs > 1000 {
			b.Fatalf("Tab does not reach %q", name)
		}
	}
}

func (b browser) pressIn(row, name string) {
	b.Helper()
	b.reach(row, name)
	b.do(chromedp.KeyEvent(" "))
}

func (b browser) press(name string) { b.Helper(); b.pressIn("", name) }

// completes presses a button of the ghost review, and waits until that is done.
func (b browser) completes(name string) {
	b.Helper()
	b.press(name)
	b.await(`!document.querySelector(".busy")`)
}

// enters replaces the text of a field.
func (b browser) enters(field, text string) {
	b.Helper()
	b.reach("", field)
	b.do(chromedp.KeyEvent(kb.End + strings.Repeat(kb.Backspace, len(b.ask("document.activeElement.value"))) + text))
}

func (b browser) scheme(name string) {
	_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	Must(b, err)
}

// photograph saves a picture if SAFE_SWAP_TEST_SCREENSHOTS names a directory.
func (b browser) photograph(name string) {
	if dir := os.Getenv("SAFE_SWAP_TEST_SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(b.tab, chromedp.CaptureScreenshot())
		Must(b, err)
		Must(b, os.WriteFile(dir+"/"+name+".png", image, 0o644))
	}
}

// looksRight tries what is shown in light and dark, wide and at 360 px: nothing may stick out, and no focus may be hidden.
func (b browser) looksRight(name string) {
	b.Helper()
	b.lacks("Loading…")
	b.ask("document.activeElement.blur()")
	const background = "getComputedStyle(document.body).backgroundColor"
	b.scheme("dark")
	b.photograph(name + "-dark")
	dark := b.ask(background)
	b.scheme("light")
	if b.photograph(name); dark == b.ask(background) {
		b.Fatal("dark is like light")
	}
	height, err := strconv.ParseInt(b.ask("innerHeight"), 10, 64)
	Must(b, err)
	defer b.resize(1100, height)
	for _, width := range []int64{360, 1100} {
		b.resize(width, 640)
		if width == 360 {
			b.photograph(name + "-narrow")
		}
		b.expect(`all("body *").filter((element) => element.getBoundingClientRect().right > innerWidth + 1).map((element) => element.className)`, "")
		// Going backwards brings each control in at the top, where a header could hide it.
		for range 30 {
			b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
			b.expect(`document.activeElement.matches("button, input, summary") && isCovered(document.activeElement) && document.activeElement.outerHTML`, "false")
		}
	}
}
