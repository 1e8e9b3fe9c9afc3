package quarantine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// The keys of the database. Manifests are the truth, and all of this can be rebuilt.
// What a verb usually writes sorts last, so merging it rewrites only the last table.
const (
	keyReceipt = "r" // + time + id: a row
	keyCursor  = "s" // + store: how much of it has been folded in
	keyHighest = "~" // written each time, so that new tables overlap the last one and Badger merges them
)

const rowVersion = 3

// row is a receipt's summary, with the sizes of the manifests that it was made from.
type row struct {
	Receipt
	sizes map[string]int64
	scope []string
	// current says that the row has all the fields of this version. One that an earlier version wrote is read anew.
	current bool
}

func (r row) key() []byte {
	return append(binary.BigEndian.AppendUint64([]byte(keyReceipt), uint64(r.Began.UnixNano())), r.ID...)
}

func (r row) value() []byte {
	line := withAmount(record.New("row"), r.Amount).With("id", r.ID).WithTime("time", r.Began).With("dir", r.Dir).
		With("command", r.Command).With("state", string(r.State)).With("undoes", r.Undoes).WithBool("redo", r.Redo).
		With("by", r.UndoneBy).With("tool", r.Tool).WithBool("pinned", r.Pinned).WithInt("version", rowVersion).
		WithBool("expires", r.Expires).WithBool("expired", r.Expired)
	line = r.addTo(line)
	for _, path := range r.scope {
		line = line.With("scope", path)
	}
	for path, size := range r.sizes {
		line = line.With("manifest", strconv.FormatInt(size, 10)+":"+path)
	}
	return []byte(line.String())
}

func parseRow(value []byte) (row, error) {
	line, ok := record.Parse(string(value))
	if !ok {
		return row{}, errors.New("a row is damaged")
	}
	r := row{sizes: map[string]int64{}, scope: line.All("scope"), current: line.Int("version") == rowVersion}
	r.Receipt = Receipt{
		ID: line.Get("id"), Began: line.Time("time"), Dir: line.Get("dir"), Command: line.Get("command"),
		State: State(line.Get("state")), Amount: amountOf(line), Undoes: line.Get("undoes"), Redo: line.Bool("redo"),
		UndoneBy: line.Get("by"), Tool: line.Get("tool"), Pinned: line.Bool("pinned"),
		Expires: line.Bool("expires"), Expired: line.Bool("expired"), Origin: originOf(line),
	}
	for _, field := range line.All("manifest") {
		size, path, _ := strings.Cut(field, ":")
		r.sizes[path], _ = strconv.ParseInt(size, 10, 64) // no manifest has the size 0, so the row is read anew
	}
	return r, nil
}

// fresh reports whether the row is up to date. Sizes tell that, because a manifest only ever grows.
func (r row) fresh() bool {
	for path, size := range r.sizes {
		if info, err := fsx.Lstat(path); err != nil || info.Size != size {
			return false
		}
	}
	return r.current && r.State != Running
}

// fromIndex folds new manifests into the database and yields its rows, newest first.
func (h *History) fromIndex(yield func(row) bool) error {
	if h.home == "" || !fsx.Exists(h.stores[0].trash()) {
		return errors.New("no home store")
	}
	return withDatabase(h.home, func(db *badger.DB) error {
		if err := update(db, func(w *writer) error { return h.fold(db, w) }); err != nil {
			return err
		}
		return update(db, func(w *writer) error {
			return scan(db, keyReceipt, func(key, value []byte) (bool, error) {
				r, err := parseRow(value)
				if err != nil {
					return false, err
				}
				if !r.fresh() {
					r, err = h.load(r.ID)
					if err != nil {
						if !isTransient(err) { // otherwise the row stays, for the next reader to try again
							w.delete(key)
						}
						return true, nil
					}
					w.set(key, r.value())
				}
				return r.State == "" || yield(r), nil
			})
		})
	})
}

// fold reads the receipts that arrived since the last time.
func (h *History) fold(db *badger.DB, w *writer) error {
	cursors := map[string]record.Record{}
	err := scan(db, keyCursor, func(key, value []byte) (bool, error) {
		dir := string(key[len(keyCursor):])
		cursors[dir], _ = record.Parse(string(value)) // with a damaged one, the whole store is read
		// The rows of a store that has gone are deleted as they are met, so it must be read anew if it comes back.
		if !slices.ContainsFunc(h.stores, func(s store) bool { return s.dir == dir }) {
			w.delete(key)
		}
		return true, nil
	})
	for _, s := range h.stores {
		h.foldStore(s, cursors[s.dir], w)
	}
	return err
}

// foldStore moves the store's cursor only if nothing has been missed that another try may find.
func (h *History) foldStore(s store, cursor record.Record, w *writer) {
	ids, next, err := s.arrivals(cursor)
	if err != nil {
		h.passOver(strconv.Quote(s.dir), err)
		return
	}
	complete := true
	for _, id := range ids {
		r, err := h.load(id)
		if err == nil {
			w.set(r.key(), r.value())
		} else if isTransient(err) {
			complete = false
		}
	}
	if complete && next.String() != cursor.String() {
		w.set([]byte(keyCursor+s.dir), []byte(next.String()))
	}
}

// arrivals returns the ids that came after the cursor, and the next cursor. It
// returns all of them if the store has changed in a way that its list of
// additions does not explain.
//
// A cursor has an offset into that list, the bytes before the offset, by which a replaced list
// is noticed, and the time of the trash directory.
func (s store) arrivals(cursor record.Record) (ids []string, next record.Record, err error) {
	trash, err := fsx.Lstat(s.trash())
	if err != nil && !fsx.Absent(err) {
		return nil, cursor, err
	}
	list := filepath.Join(s.dir, addedName)
	last := []byte(cursor.Get("last"))
	from := cursor.Int("offset") - int64(len(last))
	text := readFrom(list, from)
	continues := cursor.Kind != "" && bytes.HasPrefix(text, last)
	if !continues {
		from, last = 0, nil
		text = readFrom(list, 0)
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	next = record.New("cursor").WithInt("offset", from+int64(len(text))).
		With("last", string(text[max(len(text)-32, 0):])).WithTime("trash", trash.Modified)

	added := string(text[min(len(last), len(text)):])
	ids = slices.DeleteFunc(strings.Fields(added), func(id string) bool { return !validID(id) })
	unexplained := len(ids) == 0 && !trash.Modified.Equal(cursor.Time("trash"))
	if !continues || unexplained {
		ids, err = s.ids()
	}
	return ids, next, err
}

// readFrom returns nothing after an error, which makes arrivals list the whole store.
func readFrom(path string, offset int64) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	text, err := io.ReadAll(io.NewSectionReader(f, max(offset, 0), 1<<62))
	if err != nil {
		return nil
	}
	return text
}

// scan visits the keys with a prefix from the highest down, until visit reports false.
func scan(db *badger.DB, prefix string, visit func(key, value []byte) (bool, error)) error {
	return db.View(func(txn *badger.Txn) error {
		rows := txn.NewIterator(badger.IteratorOptions{Reverse: true})
		defer rows.Close()
		for rows.Seek([]byte(prefix + "\xff")); rows.ValidForPrefix([]byte(prefix)); rows.Next() {
			value, err := rows.Item().ValueCopy(nil)
			if err != nil {
				return err
			}
			if more, err := visit(rows.Item().KeyCopy(nil), value); !more || err != nil {
				return err
			}
		}
		return nil
	})
}

// writer is a batch that remembers its errors.
type writer struct {
	batch *badger.WriteBatch
	used  bool
	err   error
}

func (w *writer) set(key, value []byte) {
	w.used = true
	w.err = errors.Join(w.err, w.batch.Set(key, value))
}

func (w *writer) delete(key []byte) {
	w.used = true
	w.err = errors.Join(w.err, w.batch.Delete(key))
}

func update(db *badger.DB, do func(*writer) error) error {
	w := &writer{batch: db.NewWriteBatch()}
	defer w.batch.Cancel()
	err := do(w)
	if w.used {
		w.set([]byte(keyHighest), nil)
	}
	return errors.Join(err, w.err, w.batch.Flush())
}
