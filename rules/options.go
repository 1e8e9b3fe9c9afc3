package rules

import (
	"slices"
	"strings"
)

// grammar describes a program's options, as getopt_long would be told them.
type grammar struct {
	valued   string // short options that take a value
	attached string // short options whose value, if any, is in the same word
	// long maps a long option to the name that it is reported under. A
	// trailing "=" in the key says that it takes a value.
	long map[string]string
}

type option struct{ name, value string }

// parsed is an argv taken apart.
type parsed struct {
	options  []option
	operands []int // indexes into the argv
	unknown  bool  // a long option that the grammar lacks, or an ambiguous one
	// gnuOnly says that an option is long or follows an operand, which other
	// programs than GNU's reject or take for a file.
	gnuOnly bool
}

func (p parsed) has(names ...string) bool {
	return slices.ContainsFunc(p.options, func(o option) bool { return slices.Contains(names, o.name) })
}

// only reports whether every option is one of these.
func (p parsed) only(names ...string) bool {
	return !p.unknown && !slices.ContainsFunc(p.options, func(o option) bool { return !slices.Contains(names, o.name) })
}

func (g grammar) parse(args []string) parsed {
	var p parsed
	ended := false
	for i := 1; i < len(args); i++ {
		arg := args[i]
		if ended || len(arg) < 2 || arg[0] != '-' {
			p.operands = append(p.operands, i)
			continue
		}
		p.gnuOnly = p.gnuOnly || len(p.operands) > 0
		next := func() string {
			if i++; i < len(args) {
				return args[i]
			}
			return ""
		}
		switch {
		case arg == "--":
			ended = true
		case arg[1] == '-':
			p.gnuOnly = true
			g.parseLong(&p, arg[2:], next)
		default:
			g.parseCluster(&p, arg[1:], next)
		}
	}
	return p
}

func (g grammar) parseLong(p *parsed, text string, next func() string) {
	written, value, given := strings.Cut(text, "=")
	var matches []string
	for key := range g.long {
		if strings.TrimSuffix(key, "=") == written {
			matches = []string{key}
			break
		}
		if strings.HasPrefix(key, written) {
			matches = append(matches, key)
		}
	}
	if len(matches) != 1 {
		p.unknown = true
		return
	}
	if !given && strings.HasSuffix(matches[0], "=") {
		value = next()
	}
	p.options = append(p.options, option{g.long[matches[0]], value})
}

func (g grammar) parseCluster(p *parsed, letters string, next func() string) {
	for i := range len(letters) {
		o := option{name: letters[i : i+1]}
		valued := strings.Contains(g.valued, o.name)
		if valued || strings.Contains(g.attached, o.name) {
			if o.value = letters[i+1:]; o.value == "" && valued {
				o.value = next()
			}
			p.options = append(p.options, o)
			return
		}
		p.options = append(p.options, o)
	}
}
