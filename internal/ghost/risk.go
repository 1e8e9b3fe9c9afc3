package ghost

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
)

// Risk says how closely a change deserves to be read.
type Risk string

// The risks.
const (
	High   Risk = "high"
	Medium Risk = "medium"
	Low    Risk = "low"
)

func (r Risk) rank() int { return slices.Index([]Risk{Low, Medium, High}, r) }

// These are lists of globs, written as for the skip key and in lower case.
const (
	secretFiles = ".env .env.* *.env *.pem *.key *.p12 *.pfx *.keystore *.jks id_rsa id_dsa id_ecdsa id_ed25519 .netrc .npmrc " +
		".pypirc .pgpass .htpasswd credentials credentials.{json,yml,yaml,toml} secrets secrets.{json,yml,yaml,toml} .ssh .aws"
	templates  = "*.example *.sample *.template"
	migrations = "migrations migration migrate alembic *.sql *.prisma"
	hooks      = ".git/hooks .git/config .git/modules/**/{hooks,config} .githooks .husky .pre-commit-config.yaml lefthook.yml"
	manifests  = "*.lock *-lock.{json,yaml} bun.lockb go.sum go.mod package.json cargo.toml pyproject.toml requirements*.txt " +
		"setup.py setup.cfg pipfile gemfile pom.xml composer.json *.csproj *.gemspec"
	pipelines = ".github .gitlab-ci.yml .circleci .ci .travis.yml jenkinsfile azure-pipelines.yml makefile *.mk cmakelists.txt " +
		"*.gradle *.gradle.kts *.bazel justfile dockerfile dockerfile.* containerfile compose.{yml,yaml} docker-compose*.{yml,yaml} " +
		"*.tf *.tfvars helm k8s kubernetes deploy procfile fly.toml vercel.json netlify.toml serverless.yml " +
		"webpack.config.* vite.config.* rollup.config.* next.config.* tsconfig.json"

	manyDeletions = 5
	manyLines     = 300

	newlyExecutable = "newly executable"
)

// matches reports whether a glob matches the path, or a directory on it. A review may have thousands of
// paths, so the matcher is spared each glob whose first plain part the path does not have.
func matches(globs, path string) bool {
	path = strings.ToLower(path)
	for glob := range strings.SplitSeq(globs, " ") {
		plain, _, _ := strings.Cut(strings.TrimPrefix(glob, "*"), "*")
		plain, _, _ = strings.Cut(plain, "{")
		if strings.Contains(path, plain) && doublestar.MatchUnvalidated("**/"+glob+"/**", path) {
			return true
		}
	}
	return false
}

func isSecretFile(path string) bool { return matches(secretFiles, path) && !matches(templates, path) }

func (c Change) isSecret() bool { return slices.ContainsFunc(c.places(), isSecretFile) }

// content is what reading a change has shown.
type content struct {
	added, removed int
	hasKey         bool
	link           string // where it leads, if it is a link now
}

// edit is all that the risk of a change to one file depends on.
type edit struct {
	path, from   string
	kind         Kind
	old, now     fsx.Info
	changesOwner bool
	content
}

func countDeletions(edits []edit) (deletions int) {
	for _, e := range edits {
		if e.kind == Deleted {
			deletions++
		}
	}
	return deletions
}

// risk gives the first reason that applies.
func (e edit) risk(deletions int) (Risk, string) {
	old, now, lines := e.old, e.now, e.added+e.removed
	is := func(globs string) bool { return matches(globs, e.path) || (e.from != "" && matches(globs, e.from)) }
	gains := func(bits uint32) bool {
		had := old.Type() == now.Type() && old.Mode&bits != 0
		return !had && !now.IsLink() && now.Mode&bits != 0
	}
	switch {
	case isSecretFile(e.path) || (e.from != "" && isSecretFile(e.from)):
		return High, "a file for secrets"
	case e.hasKey:
		return High, "an added line looks like a key"
	case is(hooks):
		return High, "git will run what this says"
	case is(migrations):
		return High, "a migration or SQL"
	case e.kind == Deleted && deletions >= manyDeletions:
		return High, fmt.Sprintf("one of %d deletions", deletions)
	case gains(0o002):
		return High, "newly world-writable"
	case now.IsRegular() && (gains(0o111) || gains(0o6000)):
		return High, newlyExecutable
	case e.kind == Deleted:
		return Medium, "a deletion"
	case is(manifests):
		return Medium, "a lock file or manifest"
	case is(pipelines):
		return Medium, "CI, build or deploy config"
	case old.Type() == now.Type() && old.Mode != now.Mode:
		return Medium, fmt.Sprintf("its mode goes from %o to %o", old.Perm(), now.Perm())
	case e.changesOwner:
		return Medium, "its owner changes"
	case e.kind != Renamed && now.IsRegular() && now.Size > textdiff.Largest:
		return Medium, "too large to compare, or to check for keys"
	case lines >= manyLines:
		return Medium, fmt.Sprintf("%d changed lines", lines)
	case e.kind == Renamed:
		return Low, "the same content"
	case now.IsDir():
		return Low, "a directory"
	case e.link != "":
		return Low, e.link
	case lines == 0:
		return Low, "an empty or binary file"
	}
	return Low, note.Count(int64(lines), "changed line")
}
