package cli

import (
	"strings"

	"safeswap/internal/sys/route"
)

const manualDescription = `safe-swap-sh stands in for a coding agent's shell. Any argument that is not a verb goes to the real shell. ` +
	`What a command removes, overwrites or discards in git is kept in a receipt, and a note on standard error gives the command that brings it back. ` +
	`If something is destroyed and cannot be kept, the note says NOT swapped.
Whatever any other program changes in the project is found by a checkpoint, which is a record of the project before and after each command ` +
	`that may write. A project is a git work tree, or else the working directory. Checkpoints have copies of ignored files such as .env.
A time is like 20m, "2 weeks", noon, 1pm, "yesterday 17:00" or 2026-03-01, and a size like 5G or "500 MiB".`

// roff collects the lines of a manual page.
type roff struct{ strings.Builder }

func (r *roff) request(line string) { r.WriteString(line + "\n") }

// text adds a line that roff prints as it is.
func (r *roff) text(line string) {
	line = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`).Replace(line)
	if strings.HasPrefix(line, ".") {
		line = `\&` + line
	}
	r.request(line)
}

func (r *roff) paragraphs(all ...string) {
	for i, paragraph := range all {
		if i > 0 {
			r.request(".PP")
		}
		for _, line := range folded(paragraph, helpWidth-10) { // the escapes make a line longer
			r.text(line)
		}
	}
}

func (r *roff) entries(all []helpEntry) {
	for _, entry := range all {
		r.request(".TP\n.B")
		r.text(entry.name)
		r.paragraphs(entry.text)
	}
}

// commands adds lines that each begin with the program's name.
func (r *roff) commands(lines ...string) {
	r.request(".EX")
	for _, line := range lines {
		r.text(route.ProgramName + " " + line)
	}
	r.request(".EE")
}

// manual returns the manual page. docs/safe-swap-sh.1 is a copy of it.
func manual() string {
	var page roff
	page.request(`.\" Made by "safe-swap-sh --help --man" from the table in internal/cli/verbs.go.`)
	page.request(`.TH SAFE-SWAP-SH 1 "" "safe-swap-sh" "User Commands"`)
	page.request(".SH NAME")
	page.text(route.ProgramName + " - " + purpose)
	page.request(".SH SYNOPSIS")
	page.commands("-c COMMAND", "--VERB [ARG...]")
	page.request(".SH DESCRIPTION")
	page.paragraphs(strings.Split(manualDescription, "\n")...)
	for _, g := range groups() {
		page.request(".SH VERBS: " + strings.ToUpper(string(g)))
		for _, v := range verbs() {
			if v.group == g {
				page.verb(v)
			}
		}
	}
	page.request(".SH EXIT STATUS")
	page.paragraphs("As a shell, it exits as the real shell does. " + aboutStatus)
	page.request(".SH ENVIRONMENT")
	page.entries(variables())
	return page.String()
}

func (r *roff) verb(v verb) {
	r.WriteString(".SS ")
	r.text(v.name)
	r.commands(v.usages()...)
	r.request(".PP")
	r.paragraphs(v.paragraphs()...)
	r.entries(v.options())
	if len(v.examples) > 0 {
		r.request(".PP\nExamples:\n.RS 2")
		r.commands(v.examples...)
		r.request(".RE")
	}
}
