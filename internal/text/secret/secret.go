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

	// names matches the end of a name that is given to a secret.
	names = `(?:token|secret|passw(?:or)?d|passphrase|[_-]pass|[_-]pwd|` +
		`(?:api|secret|access|private|[_-])key|credentials?|[_-]auth)(?:[_-]\w+|s|\d+)?`

	// shapes matches keys whose form tells who issued them.
	shapes = `\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|sk-(?:proj|ant|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|` +
		`[sr]k_live_\w{16,}|xox[abeprs]-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}|npm_\w{30,}|hf_\w{30,}|` +
		`eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+)|` +
		`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)`

	// Whatever matches names or shapes holds one of these words, in lower case.
	nameSigns  = "token secret pass pwd key credential auth"
	shapeSigns = "ghp_ gho_ ghu_ ghs_ ghr_ glpat- sk- k_live_ xox akia asia aiza npm_ hf_ eyj github_pat_ -----begin"
)

// rule hides what lies between the first and the second group of its pattern.
// Without a second group, it hides the rest of the shell word.
type rule struct {
	signs   string // words of which the text has to hold one, in lower case; most commands then compile nothing
	pattern string
}

func rules() []rule {
	const sameCommand = `\b[^;&|\n]*?\s`
	return []rule{
		{"authorization: cookie: -key: -token:", `(?i)((?:authorization|cookie|x-[\w-]*(?:key|token)|api-key|private-token):\s*)[^'"\\\n]+`},
		{"bearer", `(?i)(\bbearer\s+)[\w.~+/=-]{6,}()`},
		{"://", `(://[^/\s:'"]*:)(?:[^/\s'"]+|[^\s'"]*[^\s'"\d/][^\s'"/]*/[^\s'"@]*)(@)`},
		{"://", `(https?://)[\w-]{16,}(@)`},
		{nameSigns, `((?i:` + names + `)=|\b(?:KEY|PASS|AUTH)=|[?&]key=)`},
		{nameSigns, `(?i)(` + names + `(?:\\?["']\s*[:=]|\s+=|:)\s*\\?["'])[^"'\\;&|]+(\\?["'])`},
		{nameSigns, `(?i)(` + names + `\\?["']\s*[:=]\s*\\?["'])[^"'\\]*()`},
		{nameSigns, `(?i)(` + names + `(?: +=|:) +)[^\s"'\\;&|<>()]+()`},
		{nameSigns, `(?i)((?:\s--[\w-]*(?:token|secret|pass(?:word|phrase)?|api-?key)|\baws_secret_access_key|:_authtoken)\s+)`},
		{"curl wget", `((?:curl|wget)` + sameCommand + `(?:-[a-zA-Z]*u\s*|--user[ =])['"]?[^\s:]+:)`},
		{"mysql mariadb", `((?:mysql|mariadb)\w*` + sameCommand + `-p)`},
		{"sshpass login", `((?:sshpass\s+|(?:docker|podman|az) login` + sameCommand + `)-p\s*)`},
		{shapeSigns, `()(?:` + shapes + `)()`},
	}
}

// Mask hides the secrets in a command.
func Mask(command string) string {
	lower := strings.ToLower(command)
	for _, r := range rules() {
		if !holdsSign(lower, r.signs) {
			continue
		}
		for _, at := range slices.Backward(compiled(r.pattern).FindAllStringSubmatchIndex(command, -1)) {
			command = hide(command, at)
		}
	}
	return command
}

func holdsSign(lower, signs string) bool {
	for sign := range strings.SplitSeq(signs, " ") {
		if strings.Contains(lower, sign) {
			return true
		}
	}
	return false
}

// hide replaces the secret in one match of a rule. at holds the start and end of the match, and then of each group.
func hide(command string, at []int) string {
	start := at[3]
	var end int
	var closing string
	if len(at) > 4 {
		end = at[len(at)-2]
	} else {
		end, closing = restOfWord(command, at[1])
	}
	if end <= start || strings.HasSuffix(command[:start], " --key=") { // that is an option of sort
		return command
	}
	return command[:start] + hidden + closing + command[end:]
}

// openQuote returns the quote that is open at the end of text, or 0.
func openQuote(text string) (quote byte) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	return quote
}

// restOfWord returns where the word ends in which at lies. Inside quotes that is
// the word of the quoted text, unless the quotes end with it and the outer word
// goes on: closing is then the quote that has to be put back.
func restOfWord(text string, at int) (end int, closing string) {
	const separators = " \t\n;&|<>()"
	outer := openQuote(text[:at])
	var inner byte // what closes a quote or a substitution that began inside the word
	for end = at; end < len(text); end++ {
		c := text[end]
		inSingleQuotes := outer == '\'' || inner == '\''
		escaped := c == '\\' && end+1 < len(text) && !inSingleQuotes
		if escaped {
			end++
			if outer != '"' || text[end] != '"' {
				continue
			}
			c = '"' // inside double quotes, this is a quote of the quoted text
		}
		switch {
		case c == outer && !escaped:
			closing = string(c)
			outer, inner = 0, 0
		case c == inner:
			inner = 0
		case inner != 0:
		case strings.HasSuffix(text[at:end+1], "$(") && strings.Contains(text[end:], ")"):
			inner = ')'
		case c == '\'' || c == '"':
			if !strings.Contains(text[end+1:], string(c)) { // it ends something that we have not seen begin
				return end, closing
			}
			inner = c
		case strings.IndexByte(separators, c) >= 0:
			return end, closing
		}
	}
	return end, closing
}

// IsName reports whether a variable of this name is likely to hold a secret.
func IsName(variable string) bool { return compiled(`(?i)` + names + `$`).MatchString(variable) }

// LooksLikeKey reports whether a line of a file has an issuer's key, or gives a secret's name a literal value.
func LooksLikeKey(line string) bool {
	const literal = `(?:["'][^\s"'$<{]{12,}["']|[\w+/=-]*\d[\w+/=-]{11,}\s*$)`
	return mayHoldKey(line) && compiled(shapes+`|(?i:`+names+`["']?\s*[:=]\s*`+literal+`)`).MatchString(line)
}

// HasKeyInALine is LooksLikeKey for each line of a text. Most texts are not split at all.
func HasKeyInALine(text string) bool {
	return mayHoldKey(text) && slices.ContainsFunc(strings.Split(text, "\n"), LooksLikeKey)
}

func mayHoldKey(text string) bool { return holdsSign(strings.ToLower(text), nameSigns+" "+shapeSigns) }

// cache holds the patterns that have been compiled. Compiling all of them at start-up would slow down every command.
var cache sync.Map

func compiled(pattern string) *regexp.Regexp {
	found, ok := cache.Load(pattern)
	if !ok {
		found, _ = cache.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return found.(*regexp.Regexp)
}
