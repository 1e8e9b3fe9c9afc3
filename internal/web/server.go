// Package web shows the timeline and the ghost review in a browser. The page's own files are in the directory page.
package web

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"path"
	"time"

	"safeswap/internal/text/note"
)

//go:embed page/*.html page/*.css page/*.js
var assets embed.FS

const tokenHeader = "X-Safe-Swap-Token"

// Server serves one view of one project.
type Server struct {
	listener net.Listener
	token    string
	markup   string // the name of the file that is its front page
	actions  map[string]action
}

// action reads what the page has sent, and returns the answer as JSON.
type action func(body io.Reader) ([]byte, error)

func actionOf[Request, Answer any](do func(Request) (Answer, error)) action {
	return func(body io.Reader) ([]byte, error) {
		var request Request
		if err := json.NewDecoder(body).Decode(&request); err != nil {
			return nil, err
		}
		answer, err := do(request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}
}

// nothing is the request or the answer of an action that has none.
type nothing struct{}

// listen opens a free port on loopback.
func listen(markup string, actions map[string]action) (*Server, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Server{listener: listener, token: rand.Text(), markup: markup, actions: actions}, nil
}

// URL has the token in its fragment, which a browser sends nowhere.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/#" + s.token }

// Serve returns only with an error.
func (s *Server) Serve() error {
	return (&http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second}).Serve(s.listener)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSecurityHeaders(w.Header())
	mediaType, content := s.asset(r.URL.Path)
	switch {
	case r.Host != s.listener.Addr().String(): // another site's name that leads to loopback
		http.Error(w, "wrong host", http.StatusForbidden)
	case content != nil && r.Method == http.MethodGet:
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		_, _ = w.Write(content) // the browser may have gone
	case subtle.ConstantTimeCompare([]byte(r.Header.Get(tokenHeader)), []byte(s.token)) != 1:
		http.Error(w, "wrong token: open the whole address that safe-swap-sh has printed", http.StatusForbidden)
	case r.Method != http.MethodPost:
		http.Error(w, "wrong method", http.StatusMethodNotAllowed)
	default:
		s.serveAction(w, r)
	}
}

// setSecurityHeaders admits images only as data, so that nothing which a project holds has an address of its own.
func setSecurityHeaders(header http.Header) {
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// asset returns one of the page's own files, or nothing. They say nothing of the project, so they need no token.
func (s *Server) asset(name string) (mediaType string, content []byte) {
	switch {
	case name == "/":
		mediaType, name = "text/html", "/"+s.markup
	case path.Ext(name) == ".css":
		mediaType = "text/css"
	case path.Ext(name) == ".js":
		mediaType = "text/javascript"
	default:
		return "", nil
	}
	content, _ = assets.ReadFile("page" + name) // the only error is that there is no such file
	return mediaType, content
}

func (s *Server) serveAction(w http.ResponseWriter, r *http.Request) {
	answer, err := []byte(nil), errors.New("no such action")
	if do := s.actions[r.URL.Path]; do != nil {
		answer, err = do(io.LimitReader(r.Body, 16<<20))
	}
	if err != nil {
		http.Error(w, note.Readable(err.Error()), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer) // the browser may have gone
}
