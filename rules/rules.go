// Package rules turns a command's final argv into a plan: what would be lost,
// and what to run. It reads the file system and writes nothing.
package rules

// Command is a program about to run, after all expansion.
type Command struct {
	Name string   // the program's, without a directory
	Args []string // with argv[0]
	Dir  string   // the working directory, without links; empty if it is gone
	// Flavor says whose program it is.
	Flavor Flavor
	// Terminal says that standard input is a terminal, so the program may ask.
	Terminal bool
	// Alias, if set, returns the text of a git alias under git's options, or "".
	Alias func(options []string, name string) string
}

// Flavor says how much of a program's behaviour is known.
type Flavor int

// The flavors of a program.
const (
	Foreign Flavor = iota // a wrapper or stand-in: it must really run
	POSIX                 // BSD, BusyBox and the like
	GNU
)

// Plan says what a command would lose. The zero Plan loses nothing.
type Plan struct {
	// Rule is the key under [rules] in the config that switches this plan.
	Rule string
	// At most one of the rest is set.
	Removal *Removal
	Git     *Git
	// OutOfReach says why the command destroys something that cannot be kept.
	OutOfReach string
}

// Twins returns the names of the programs that have a twin on PATH.
func Twins() []string { return []string{"rm", "rmdir", "unlink", "git"} }

// For returns the plan for a command.
func For(c Command) Plan {
	if len(c.Args) == 0 {
		return Plan{}
	}
	switch c.Name {
	case "rm":
		return rm(c)
	case "rmdir":
		return rmdir(c)
	case "unlink":
		return unlink(c)
	case "git":
		return git(c)
	}
	return Plan{}
}
