package interp

import (
	"slices"
	"strings"
)

// source says where a shell reads its commands.
type source int

const (
	fromStdin source = iota
	fromArgument
	fromFile
)

// invocation is what a shell's argv asks for.
type invocation struct {
	source source
	at     int // the index of the command or the script file

	login, interactive, restricted, posix, extglob bool
	inert                                          bool // it will run nothing
}

// readArgv reads the argv of a shell. It rejects nothing: that is the shell's job.
func readArgv(args []string, d dialect) invocation {
	in := invocation{login: strings.HasPrefix(args[0], "-"), posix: strings.TrimPrefix(baseName(args[0]), "-") == "sh"}
	var command, stdin bool
	at := 1
	value := func() string {
		if at++; at < len(args) {
			return args[at]
		}
		return ""
	}
	for ; at < len(args); at++ {
		arg := args[at]
		if arg == "-" || arg == "--" {
			at++
			break
		}
		if arg == "" || arg[0] != '-' && arg[0] != '+' {
			break
		}
		if long, ok := longOption(arg, d); ok {
			in.long(long, value)
			continue
		}
		on := arg[0] == '-'
		for i := 1; i < len(arg); i++ {
			switch letter := arg[i]; {
			case letter == 'c':
				command = true
			case letter == 's':
				stdin = on
			case letter == 'o' && d == zsh && i+1 < len(arg):
				in.named(arg[i+1:], on)
				i = len(arg)
			case letter == 'o' || letter == 'O' && d != zsh:
				in.named(value(), on)
			default:
				in.named(map[byte]string{'l': "login", 'i': "interactive", 'r': "restricted", 'n': "noexec"}[letter], on)
			}
		}
	}
	switch in.at = at; {
	case command && at < len(args):
		in.source = fromArgument
	case command:
		in.inert = true
	case !stdin && at < len(args):
		in.source = fromFile
	}
	return in
}

// longOption also knows that bash takes its long options with one dash.
func longOption(arg string, d dialect) (string, bool) {
	if name, ok := strings.CutPrefix(arg, "--"); ok {
		return name, true
	}
	return arg[1:], d == bash && arg[0] == '-' && slices.Contains([]string{
		"debugger", "help", "init-file", "login", "noediting", "noprofile", "norc", "posix", "rcfile", "restricted",
		"verbose", "version",
	}, arg[1:])
}

func (in *invocation) long(name string, value func() string) {
	switch name {
	case "rcfile", "init-file", "emulate":
		value()
	case "help", "version":
		in.inert = true
	default:
		in.named(name, true)
	}
}

func (in *invocation) named(option string, on bool) {
	switch option {
	case "login":
		in.login = in.login || on
	case "interactive":
		in.interactive = on
	case "restricted":
		in.restricted = on
	case "posix":
		in.posix = on
	case "extglob":
		in.extglob = on
	case "noexec":
		in.inert = on
	}
}

// baseName is the last part of a word, and unlike filepath.Base empty if that is.
func baseName(word string) string { return word[strings.LastIndexByte(word, '/')+1:] }
