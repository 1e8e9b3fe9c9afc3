package web

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"strconv"
	"strings"

	"safeswap/internal/ghost"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
)

// Static returns a ghost review that needs no script and no server.
func Static(review ghost.Review, advice string) string {
	var out strings.Builder
	style, _ := assets.ReadFile("page/style.css") // it is embedded
	sum := sha256.Sum256(style)
	escape := html.EscapeString
	fmt.Fprintf(&out, `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-%s'"><title>Ghost review</title><style>%s</style>
<header><div class="title"><h1>Ghost review</h1><p id="project">%s, %s</p></div></header><main>`,
		base64.StdEncoding.EncodeToString(sum[:]), style, escape(note.Readable(review.View.Project)), note.Count(int64(review.Pending()), "change"))
	if advice != "" {
		fmt.Fprintf(&out, `<pre class="log">%s</pre>`, escape(advice))
	}
	out.WriteString(`<ul class="rows">` + "\n")
	for _, c := range review.Changes {
		row := rowOf(c)
		if row.From != "" {
			row.Path = row.From + " → " + row.Path
		}
		fmt.Fprintf(&out, `<li><details open><summary><span class="badge %[1]s">%[1]s</span><span class="kind">%s</span>`+
			`<span class="name">%s</span><span class="reason">%s</span></summary><div class="diff">`,
			row.Risk, row.Kind, escape(row.Path), escape(strings.TrimSuffix(row.Reason+". "+row.Conflict, ". ")))
		lines := review.Diff(c)
		for _, line := range textdiff.Rows(lines, 0, len(lines)) {
			writeRow(&out, line)
		}
		out.WriteString("</div></details></li>\n")
	}
	return out.String() + "</ul></main></html>\n"
}

// writeRow writes what page/diff.js makes of a row.
func writeRow(out *strings.Builder, row textdiff.Row) {
	number := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	sign := map[textdiff.RowKind]string{textdiff.Added: "+", textdiff.Removed: "-", textdiff.Same: " "}[row.Kind]
	fmt.Fprintf(out, `<div class="line %s" data-old="%s" data-new="%s"><span>%s`, row.Kind, number(row.Old), number(row.New), sign)
	for _, part := range row.Parts {
		if part.IsChanged {
			out.WriteString("<mark>" + html.EscapeString(part.Text) + "</mark>")
		} else {
			out.WriteString(html.EscapeString(part.Text))
		}
	}
	out.WriteString("</span></div>\n")
}
