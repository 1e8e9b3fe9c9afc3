// Package record is the line format of manifests and markers:
//
//	kind key=word key="quoted \xff bytes" ;
//
// A line is printable text whatever its values hold. The closing " ;" tells a
// whole line from one that a crash cut short.
package record

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

const ending = " ;"

// Field is one key of a Record with its value.
type Field struct{ Key, Value string }

// Record is one line. An absent field reads as its type's zero value, so zero
// values are not written.
type Record struct {
	Kind   string
	Fields []Field
}

// New starts a record.
func New(kind string) Record { return Record{Kind: kind} }

// With returns r with one more field.
func (r Record) With(key, value string) Record {
	if value != "" {
		// Clipping makes append copy, so records that were built from one r share nothing.
		r.Fields = append(slices.Clip(r.Fields), Field{key, value})
	}
	return r
}

// WithAll is With for each of the values, at the cost of one copy.
func (r Record) WithAll(key string, values []string) Record {
	r.Fields = slices.Clip(r.Fields)
	for _, value := range values {
		if value != "" {
			r.Fields = append(r.Fields, Field{key, value})
		}
	}
	return r
}

// WithInt returns r with one more number.
func (r Record) WithInt(key string, value int64) Record {
	if value == 0 {
		return r
	}
	return r.With(key, strconv.FormatInt(value, 10))
}

// WithBool returns r with one more flag.
func (r Record) WithBool(key string, value bool) Record {
	if !value {
		return r
	}
	return r.With(key, "yes")
}

// WithTime returns r with one more instant, to the nanosecond.
func (r Record) WithTime(key string, value time.Time) Record {
	if value.IsZero() {
		return r
	}
	return r.With(key, value.UTC().Format(time.RFC3339Nano))
}

// Get returns the first value of key.
func (r Record) Get(key string) string {
	for _, field := range r.Fields {
		if field.Key == key {
			return field.Value
		}
	}
	return ""
}

// All returns every value of key.
func (r Record) All(key string) []string {
	var values []string
	for _, field := range r.Fields {
		if field.Key == key {
			values = append(values, field.Value)
		}
	}
	return values
}

// Int returns key as a number, or 0 if it is absent or malformed.
func (r Record) Int(key string) int64 {
	n, _ := strconv.ParseInt(r.Get(key), 10, 64)
	return n
}

// Bool returns key as a flag.
func (r Record) Bool(key string) bool { return r.Get(key) == "yes" }

// Time returns key as an instant, or the zero time if it is absent or malformed.
func (r Record) Time(key string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, r.Get(key))
	return t
}

// String returns the line without its newline.
func (r Record) String() string {
	line := []byte(r.Kind)
	for _, field := range r.Fields {
		line = append(line, ' ')
		line = append(line, field.Key...)
		line = append(line, '=')
		if isWord(field.Value) {
			line = append(line, field.Value...)
		} else {
			line = strconv.AppendQuote(line, field.Value)
		}
	}
	return string(append(line, ending...))
}

// Lines returns the records as text, ready for a single write.
func Lines(records ...Record) []byte {
	var text []byte
	for _, r := range records {
		text = append(append(text, r.String()...), '\n')
	}
	return text
}

// isWord reports whether value can be written without quotes.
func isWord(value string) bool {
	return !strings.ContainsFunc(value, func(c rune) bool {
		visibleASCII := c > ' ' && c <= '~'
		return !visibleASCII || strings.ContainsRune(`"\;`, c)
	})
}

// Parse reads one line. It reports false for a torn or malformed one.
func Parse(line string) (Record, bool) {
	rest, whole := strings.CutSuffix(line, ending)
	var r Record
	r.Kind, rest, _ = strings.Cut(rest, " ")
	if !whole || r.Kind == "" || !isWord(r.Kind) {
		return Record{}, false
	}
	for rest != "" {
		key, tail, found := strings.Cut(rest, "=")
		if !found || key == "" || !isWord(key) {
			return Record{}, false
		}
		value, after, ok := cutValue(tail)
		if !ok {
			return Record{}, false
		}
		r.Fields = append(r.Fields, Field{key, value})
		rest = after
	}
	return r, true
}

func cutValue(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, " ")
		return value, rest, true
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", false
	}
	value, err = strconv.Unquote(quoted)
	return value, strings.TrimPrefix(text[len(quoted):], " "), err == nil
}

// Read yields the whole records in text and passes over every other line.
func Read(text []byte) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for line := range bytes.Lines(text) {
			r, ok := Parse(string(bytes.TrimRight(line, "\r\n")))
			if ok && !yield(r) {
				return
			}
		}
	}
}
