package web

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"safeswap/internal/ghost"
	. "safeswap/internal/testenv"
)

// client stands in for the page.
type client struct {
	testing.TB
	address, token string
}

func (p project) client(args ...string) client {
	url, _ := p.serve(args...)
	address, token, _ := strings.Cut(url, "/#")
	return client{p.T, address, token}
}

func (c client) send(method, host, path, token string, body []byte) (*http.Response, string) {
	request, err := http.NewRequest(method, c.address+path, bytes.NewReader(body))
	Must(c, err)
	request.Host = host
	request.Header.Set(tokenHeader, token)
	response, err := http.DefaultClient.Do(request)
	Must(c, err)
	text, err := io.ReadAll(response.Body)
	Must(c, err)
	Must(c, response.Body.Close())
	return response, string(text)
}

// post returns the body of the answer to an action, also if that is an error.
func (c client) post(action string, request any) string {
	body, err := json.Marshal(request)
	Must(c, err)
	_, text := c.send(http.MethodPost, "", action, c.token, body)
	return text
}

func answerTo[Answer any](c client, action string, request any) Answer {
	c.Helper()
	return JSONLines[Answer](c, c.post(action, request))[0]
}

func (c client) loadIDs() (ids []string) {
	for _, change := range answerTo[changesAnswer](c, "/changes", nothing{}).Changes {
		ids = append(ids, change.ID)
	}
	return ids
}

func TestAnActionNeedsTheHostTheTokenAndAPost(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	for action, c := range map[string]client{"/changes": p.client("--ghost", "ui"), "/entries": p.client("--ui")} {
		for _, try := range []struct {
			method, host, path, token string
			want                      int
		}{
			{http.MethodGet, "", "/", "", http.StatusOK},
			{http.MethodGet, "", "/dom.js", "", http.StatusOK},
			{http.MethodGet, "", "/../server.js", "", http.StatusForbidden},
			{http.MethodGet, "example.test", "/", "", http.StatusForbidden},
			{http.MethodPost, "", action, c.token, http.StatusOK},
			{http.MethodPost, "", action, "", http.StatusForbidden},
			{http.MethodPost, "", action, c.token + "x", http.StatusForbidden},
			{http.MethodPost, "example.test", action, c.token, http.StatusForbidden},
			{http.MethodOptions, "", action, "", http.StatusForbidden},
			{http.MethodGet, "", action, c.token, http.StatusMethodNotAllowed},
			{http.MethodPost, "", "/other", c.token, http.StatusConflict},
		} {
			r, _ := c.send(try.method, try.host, try.path, try.token, []byte("{}"))
			isClosed := strings.Contains(r.Header.Get("Content-Security-Policy"), "default-src 'none'") && r.Header.Get("Access-Control-Allow-Origin") == ""
			if r.StatusCode != try.want || !isClosed {
				t.Errorf("%+v: got %d, %v", try, r.StatusCode, r.Header)
			}
		}
	}
}

func TestApplyTakesOnlyWhatWasShownAndConfirmed(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	c := p.client("--ghost", "ui")
	p.inView("echo one >.env")
	stale := c.loadIDs()
	Contains(t, c.post("/diff", changeDiffRequest{ID: stale[0]}), `"one"`)
	Contains(t, c.post("/apply", choice{IDs: stale}), errUnconfirmed.Error())
	p.inView("echo another >.env")
	Contains(t, c.post("/diff", changeDiffRequest{ID: stale[0]}), "Press Refresh")
	Contains(t, c.post("/apply", choice{IDs: stale, IsConfirmed: true}), errStale.Error())
	p.Sh("test ! -e .env")
	Contains(t, c.post("/apply", choice{IDs: c.loadIDs(), IsConfirmed: true}), "Applied 1 change.", "--undo ")
	p.expect("cat .env", "another")
}

func TestDiscardTakesNothingThatWasNotShown(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	c := p.client("--ghost", "ui")
	p.inView("echo b >b")
	shown := c.loadIDs()
	p.inView("echo c >c")
	Contains(t, c.post("/discard", choice{IDs: shown, IsConfirmed: true}), errStale.Error())
	Contains(t, c.post("/discard", choice{IDs: c.loadIDs()}), errUnconfirmed.Error())
	Contains(t, c.post("/discard", choice{IDs: c.loadIDs(), IsConfirmed: true}), "Discarded 2 changes.")
}

func TestEachWayOutOfAConflictLeavesTheProjectAndCanBeUndone(t *testing.T) {
	const edits = `sed s/1/agent/ f >t; mv t f`
	for name, c := range map[string]struct {
		agent, user string
		way         ghost.Way
		want        string // in the view
	}{
		"merge":                       {edits, "echo user >>f", ghost.Merge, "agent 2 3 user"},
		"mine":                        {edits, "echo user >f", ghost.KeepMine, "user"},
		"the agent's":                 {edits, "echo user >f", ghost.TakeAgents, "agent 2 3"},
		"my deletion":                 {edits, "rm f", ghost.KeepMine, "absent"},
		"the agent's over a deletion": {edits, "rm f", ghost.TakeAgents, "agent 2 3"},
		"mine over a deletion":        {"rm f", "echo user >f", ghost.KeepMine, "user"},
		"the agent's deletion":        {"rm f", "echo user >f", ghost.TakeAgents, "absent"},
	} {
		t.Run(name, func(t *testing.T) {
			const show = "cat f 2>/dev/null || echo absent"
			p := ghostProject(t, "seq 3 >f")
			p.inView(c.agent)
			Settle()
			p.Sh(c.user)
			mine, agents, page := p.State(FileTimes), p.inView(show), p.client("--ghost", "ui")
			id := answerTo[outcome](page, "/resolve", choice{IDs: page.loadIDs(), Way: c.way}).Receipt
			p.Expect(mine, FileTimes)
			p.expect(`"$SHIM" -c '`+show+`'; "$SHIM" --ghost status | grep CONFLICT || :`, c.want)
			if isDeletion := agents == "absent\n"; !isDeletion || c.way != ghost.KeepMine {
				p.Undo(id)
				Contains(t, p.Shim("--ghost", "status").Stdout, "CONFLICT")
				if got := p.inView(show); got != agents {
					t.Fatalf("the undo has left %q", got)
				}
				page.post("/resolve", choice{IDs: page.loadIDs(), Way: c.way})
			}
			p.expect(`"$SHIM" --ghost apply >/dev/null; `+show, c.want)
		})
	}
}

func TestARewindIsOnlyWhatItsPreviewHasShown(t *testing.T) {
	p := newProject(t, "echo old >a")
	p.agent(`prompt one; run 'echo new >a'; stop`)
	c := p.client("--ui")
	request := reversal{ID: answerTo[entriesAnswer](c, "/entries", entriesRequest{Most: 9}).Groups[0].Prompt.ID}
	Contains(t, c.post("/rewind", request), errStale.Error())
	request.Fingerprint = answerTo[preview](c, "/rewind/preview", request).Fingerprint
	p.Sh("echo mine >b")
	Contains(t, c.post("/rewind", request), errStale.Error())
	p.expect("cat a b", "new mine")
	request.Fingerprint = answerTo[preview](c, "/rewind/preview", request).Fingerprint
	undo := reversal{ID: answerTo[outcome](c, "/rewind", request).Receipt, Way: forcing}
	p.expect("cat a; ls", "old a")
	undo.Fingerprint = answerTo[preview](c, "/undo/preview", undo).Fingerprint
	p.Sh("echo later >a")
	Contains(t, c.post("/undo", undo), errStale.Error())
	p.expect("cat a", "later")
}

func TestAForcedUndoTakesNoFileThatCameAfterItsPreview(t *testing.T) {
	p := newProject(t, "echo a >a")
	undo := reversal{ID: p.Keep("echo b >a; mkdir new; echo 1 >new/agents"), Way: forcing}
	p.Sh("echo 1 >new/mine")
	c := p.client("--ui")
	undo.Fingerprint = answerTo[preview](c, "/undo/preview", undo).Fingerprint
	Contains(t, c.post("/undo/preview", undo), "mine")
	p.Sh("echo 1 >new/later")
	Contains(t, c.post("/undo", undo), errStale.Error())
}

func TestAResultIsStaleIfWorkHasChangedWhileTheTestRan(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	c := p.client("--ghost", "ui")
	p.inView("echo good >a")
	for _, try := range []struct {
		script  string
		isStale bool
	}{{"echo first >report", false}, {"echo again >>report", false}, {"echo broken >a", true}} {
		p.Sh(`echo '` + try.script + `' >"$TMPDIR/test"; echo '{"scripts": {"test": "sh $TMPDIR/test"}}' >package.json`)
		c.post("/verify", verifyRequest{Approved: "sh $TMPDIR/test"})
		var test testAnswer
		Eventually(t, "the test's end", func() bool { test = answerTo[testAnswer](c, "/test", nothing{}); return !test.IsRunning })
		if !test.HasPassed || test.IsStale != try.isStale {
			t.Fatalf("%s: %+v", try.script, test)
		}
	}
}

func TestADamagedViewIsNotSaidToBeOff(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	c := p.client("--ghost", "ui")
	p.Sh(`for state in ~/.safe-swap/ghost/*/state; do : >"$state"; done`)
	if got := c.post("/changes", nothing{}); !strings.Contains(got, "damaged") || strings.Contains(got, "is off") {
		t.Fatal(got)
	}
}

func TestTheStaticPageEscapesNamesContentAndAdviceAndIsWhole(t *testing.T) {
	p := ghostProject(t, "echo a >a")
	p.Configure("[ghost]\nadvisor = \"echo '<u>'\"")
	p.inView("echo '<i>' >'<b>\u202e'; seq 6000 >long")
	Contains(t, p.Shim("--ghost", "diff", "--html").Stdout, `&lt;b&gt;\u202e`, `<span>+&lt;i&gt;</span>`, "&lt;u&gt;", "+6000<")
}
