// Package secret recognises passwords and keys in text.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	hidden = "***"
	names  = `(?:token|secret|passw(?:or)?d|passphrase|[_-]pass|[_-]pwd|api[_-]?key|[_-]key|credentials?|[_-]auth)(?:[_-]\w+|s)?`
	value  = `(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|<>()])+`
	// shapes are keys that tell who issued them.
	shapes = `\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|sk-[\w-]{20,}|[sr]k_live_\w{16,}|xox[abeprs]-[\w-]{10,}|` +
		`A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}|npm_\w{30,}|hf_\w{30,}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+)|` +
		`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)`
)

// rule hides what its pattern matches, but for its first and second group.
type rule struct {
	signs   string // words of which the text has to hold one, in lower case; most commands then compile nothing
	pattern string
}

func rules() []rule {
	const nameSigns = "token secret pass pwd key credential auth"
	return []rule{
		{"authorization: cookie: -key: -token:", `(?i)((?:authorization|cookie|x-[\w-]*(?:key|token)|api-key|private-token):\s*)[^'"\n]+()`},
		{"bearer", `(?i)(\bbearer\s+)[\w.~+/=-]{6,}()`},
		{"://", `(://[^/\s:@'"]*:)[^/\s'"]+(@)`},
		{"://", `(https?://)[\w-]{16,}(@)`},
		{nameSigns, `(?i)((?:` + names + `|\bkey|\bpass|\bauth)=)` + value + `()`},
		{nameSigns, `(?i)(` + names + `\\?["']\s*[:=]\s*\\?["'])[^"'\\]*()`},
		{nameSigns, `(?i)((?:\s--[\w-]*(?:token|secret|password|passphrase|api-?key)|\baws_secret_access_key|:_authtoken)\s+)` + value + `()`},
		{"curl wget", `((?:curl|wget)\b.*?\s(?:-u\s*|--user[ =])['"]?[^\s:]+:)[^\s'"]+()`},
		{"mysql mariadb", `((?:mysql|mariadb)\w*\b.*?\s-p)` + value + `()`},
		{"sshpass login", `((?:sshpass|login\b.*?)\s-p\s*)` + value + `()`},
		{"gh glpat- sk- k_live_ xox akia asia aiza npm_ hf_ eyj github_pat_ -----begin", `()(?:` + shapes + `)()`},
	}
}

// Mask hides the secrets in a command.
func Mask(command string) string {
	lower := strings.ToLower(command)
	for _, r := range rules() {
		if slices.ContainsFunc(strings.Fields(r.signs), func(sign string) bool { return strings.Contains(lower, sign) }) {
			command = compiled(r.pattern).ReplaceAllString(command, "${1}"+hidden+"${2}")
		}
	}
	return command
}

// IsName reports whether a variable of this name is likely to hold a secret.
func IsName(variable string) bool { return compiled(`(?i)` + names + `$`).MatchString(variable) }

// LooksLikeKey reports whether a line of a file has an issuer's key, or gives a secret's name a literal value.
func LooksLikeKey(line string) bool {
	return compiled(shapes + `|(?i:` + names + `["']?\s*[:=]\s*(?:["'][^\s"'$<{]{12,}["']|[\w+/=-]*\d[\w+/=-]{11,}\s*$))`).MatchString(line)
}

var cache sync.Map

func compiled(pattern string) *regexp.Regexp {
	found, ok := cache.Load(pattern)
	if !ok {
		found, _ = cache.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return found.(*regexp.Regexp)
}
