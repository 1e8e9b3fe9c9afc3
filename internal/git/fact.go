package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/fsx"
	"safeswap/internal/record"
	"safeswap/quarantine"
)

// topic is one kind of fact about a repository. A fact's name is the topic's
// word, and then which one it is: "ref refs/heads/main".
type topic interface {
	// look returns the value now.
	look() (string, error)
	// save puts into dir what a restore needs besides the value and objects.
	save(dir string) error
	// objects returns those that the old value needs and that may have become unreachable.
	objects(old quarantine.HeldFact) []string
	restore(old quarantine.HeldFact, now string, redo *quarantine.Journal) error
	describe(old, now string) (label, change string)
}

// valueOnly is a topic with no files, whose value names all the objects that it needs.
type valueOnly struct{}

func (valueOnly) save(string) error { return nil }

func (valueOnly) objects(old quarantine.HeldFact) []string { return objectsIn(old.Value) }

// The names of the facts that a repository has one of.
const (
	IndexFact = "index"
	HeadFact  = "head" // with the state of a merge, rebase or the like
	StashFact = "stash"
)

// RefFact names the fact of a ref.
func RefFact(ref string) string { return "ref " + ref }

// UpstreamFact names the fact of a branch's section in the config.
func UpstreamFact(branch string) string { return "upstream " + branch }

func (r *Repo) topic(name, dir string) (topic, error) {
	switch word, which, _ := strings.Cut(name, " "); word {
	case IndexFact:
		return &index{repo: r, dir: dir}, nil
	case HeadFact:
		return head{repo: r}, nil
	case StashFact:
		return stash{repo: r}, nil
	case "ref":
		return ref{repo: r, name: which}, nil
	case "upstream":
		return upstream{repo: r, branch: which}, nil
	case "remote":
		name, remote, _ := strings.Cut(which, " ")
		return remoteRef{repo: r, remote: remote, name: name}, nil
	}
	return nil, fmt.Errorf("%q needs a newer safe-swap-sh", name)
}

// Watch is a fact that may be about to change.
type Watch struct {
	Name string
	Old  string
	// Unkept is why the fact cannot be restored, if it cannot.
	Unkept error

	repo  *Repo
	topic topic
	step  *quarantine.FactStep
	now   *string
}

// Watch looks at a fact. Nothing is written until Keep.
func (r *Repo) Watch(name string) *Watch {
	w := &Watch{Name: name, repo: r}
	if w.topic, w.Unkept = r.topic(name, ""); w.Unkept == nil {
		w.Old, w.Unkept = w.topic.look()
	}
	return w
}

// WatchRemote is Watch for the ref of an update. With fetch it gets the old tip if we lack it.
func (r *Repo) WatchRemote(u Update, fetch bool) *Watch {
	topic := remoteRef{repo: r, remote: u.Remote, name: u.Ref}
	w := &Watch{Name: "remote " + u.Ref + " " + u.Remote, Old: u.Old, repo: r, topic: topic}
	if fetch {
		w.Unkept = topic.fetch(u.Old)
	}
	return w
}

// Keep journals the fact.
func (w *Watch) Keep(j *quarantine.Journal) {
	if w.Unkept != nil {
		return
	}
	r := w.repo
	// Relative, so that a host can undo what a container did.
	detail := record.New("git").With("top", relative(r.GitDir, r.Top)).With("index", relative(r.GitDir, r.Index))
	_, distant := w.topic.(remoteRef)
	w.step, w.Unkept = j.KeepFact(quarantine.Fact{
		Path: r.GitDir, Name: w.Name, Value: w.Old, Detail: detail.String(), Distant: distant,
	}, w.topic.save)
}

func relative(base, path string) string {
	rel, _ := filepath.Rel(base, path) // empty for an empty path
	return rel
}

// Became tells the watch the fact's new value, which saves a look.
func (w *Watch) Became(value string) {
	w.now = &value
	if _, distant := w.topic.(remoteRef); distant && value != w.Old && w.Old != "" && !w.repo.has(w.Old) {
		w.Unkept = errors.New("its old tip was never fetched")
	}
}

// Changed reports whether the fact has another value now.
func (w *Watch) Changed() bool {
	if w.now == nil && w.topic != nil {
		now, _ := w.topic.look() // what cannot be looked at is gone
		w.Became(now)
	}
	return w.now != nil && *w.now != w.Old
}

// Lost reports whether the change took something away, and did not only add.
func (w *Watch) Lost() bool {
	switch t := w.topic.(type) {
	case *index:
		return w.Changed() && len(t.gone()) > 0
	case head:
		return w.Changed() && strings.Contains(w.Old, "\n")
	}
	return w.Changed() && w.Old != ""
}

// Label names the fact for people.
func (w *Watch) Label() string {
	label, _ := w.topic.describe(w.Old, "")
	return label
}

// Settle holds the fact in the receipt, with the objects that it needs, or drops it.
func (w *Watch) Settle(hold bool) {
	switch {
	case w.step == nil:
	case !hold:
		_ = w.step.Drop() // left open, it restores what is there anyway
	default:
		if w.Changed() {
			w.Unkept = w.pack()
		}
		_ = w.step.Settle(*w.now) // left open, it is still held
	}
}

const packName = "objects.pack"

// pack stores the objects that the old value needs, but for those behind HEAD.
// Other refs are no safe place: a branch is deleted, a remote's is pruned.
func (w *Watch) pack() error {
	r := w.repo
	if !fsx.Exists(r.GitDir) { // a linked work tree has gone
		r = &Repo{GitDir: r.Common, Common: r.Common, Index: r.Index}
		r.pin(w.repo.Program, w.repo.Options)
	}
	wanted := w.topic.objects(w.step.HeldFact)
	if len(wanted) == 0 {
		return nil
	}
	list, err := r.feed(strings.Join(wanted, "\n")+"\n",
		"rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin", "--not", "HEAD")
	if err != nil || list == "" {
		return err
	}
	path := filepath.Join(w.step.Dir, packName)
	file, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	cmd := r.Command("pack-objects", "--quiet", "--stdout", "--window=0")
	cmd.Stdin, cmd.Stdout = strings.NewReader(list), file
	if err = errors.Join(finish(cmd, "pack-objects"), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func (r *Repo) unpack(dir string) error {
	file, err := os.Open(filepath.Join(dir, packName))
	if err != nil {
		return nil //nolint:nilerr // the fact needs no objects
	}
	defer file.Close()
	cmd := r.Command("index-pack", "--stdin")
	cmd.Stdin = file
	return finish(cmd, "index-pack")
}

// Curator restores the facts of repositories. Its zero value is ready.
type Curator struct {
	program string
	touched []*Repo
}

func (c *Curator) open(fact quarantine.HeldFact) (*Repo, topic, error) {
	if c.program == "" {
		c.program = installed()
	}
	detail, _ := record.Parse(fact.Detail)
	r := &Repo{GitDir: fact.Path, Common: fact.Path, Index: filepath.Join(fact.Path, detail.Get("index"))}
	if top := filepath.Join(fact.Path, detail.Get("top")); top != fact.Path && fsx.Exists(top) {
		r.Top = top
	}
	r.pin(c.program, nil)
	topic, err := r.topic(fact.Name, fact.Dir)
	return r, topic, err
}

// Look implements quarantine.Curator.
func (c *Curator) Look(fact quarantine.HeldFact) (string, error) {
	_, topic, err := c.open(fact)
	if err != nil {
		return "", err
	}
	return topic.look()
}

// Describe implements quarantine.Curator.
func (c *Curator) Describe(fact quarantine.HeldFact, now string) (label, change string) {
	_, topic, err := c.open(fact)
	if err != nil {
		return fact.Name, err.Error()
	}
	return topic.describe(fact.Value, now)
}

// Restore implements quarantine.Curator.
func (c *Curator) Restore(fact quarantine.HeldFact, redo *quarantine.Journal) error {
	r, topic, err := c.open(fact)
	if err == nil {
		err = r.unpack(fact.Dir)
	}
	if err != nil {
		return err
	}
	if fact.Name == IndexFact && !slices.ContainsFunc(c.touched, func(other *Repo) bool { return other.Index == r.Index }) {
		c.touched = append(c.touched, r)
	}
	present := r.Watch(fact.Name)
	if remote, ok := topic.(remoteRef); ok && present.Unkept == nil {
		present.Unkept = remote.fetch(present.Old)
	}
	if present.Unkept == nil && present.Old == fact.Value {
		return nil
	}
	if present.Keep(redo); present.Unkept != nil {
		return present.Unkept
	}
	err = topic.restore(fact, present.Old, redo)
	present.Settle(present.Changed())
	return err
}

// Finish implements quarantine.Curator. Restored files have new change times,
// and commands such as merge --abort refuse to touch them until the index knows.
func (c *Curator) Finish() {
	for _, r := range c.touched {
		_, _ = r.Output("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh") // git status would do it too
	}
	c.touched = nil
}

func short(object string) string {
	if object == "" {
		return "nothing"
	}
	if strings.HasPrefix(object, symbolic) {
		return strings.TrimPrefix(strings.TrimPrefix(object, symbolic), "refs/heads/")
	}
	return object[:min(len(object), 12)]
}
