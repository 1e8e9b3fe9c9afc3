package confedit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// tomlFile edits by trial. A table can be written with a heading, with dotted
// keys or inline, so each edit that could be right is made on the text, and the
// first that decodes to just the wanted settings stands.
type tomlFile struct {
	text
	values map[string]string // by key, joined with NUL
}

// TOML reads a TOML file.
func TOML(raw []byte) (Document, error) {
	t, err := readText(raw)
	if err != nil {
		return nil, err
	}
	values, err := flatten(t.body)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}
	return &tomlFile{t, values}, nil
}

func joined(key []string) string { return "\x00" + strings.Join(key, "\x00") }

// flatten returns every value that is not a table.
func flatten(body string) (map[string]string, error) {
	var top map[string]any
	_, err := toml.Decode(body, &top)
	values := map[string]string{}
	var visit func(prefix string, table map[string]any)
	visit = func(prefix string, table map[string]any) {
		for name, value := range table {
			if inner, ok := value.(map[string]any); ok {
				visit(prefix+"\x00"+name, inner)
			} else {
				values[prefix+"\x00"+name] = fmt.Sprint(value)
			}
		}
	}
	visit("", top)
	return values, err
}

func (d *tomlFile) Get(key ...string) (string, bool) {
	value, ok := d.values[joined(key)]
	return value, ok
}

// try takes the first of bodies that holds exactly the wanted values.
func (d *tomlFile) try(wanted map[string]string, bodies []string) bool {
	return slices.ContainsFunc(bodies, func(body string) bool {
		values, err := flatten(body)
		if err != nil || !maps.Equal(values, wanted) {
			return false
		}
		d.body, d.values = body, values
		return true
	})
}

const tomlValue = `"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|true|false`

// assignments finds each place that may set name: the whole, then its value.
func (d *tomlFile) assignments(name string) [][]int {
	return regexp.MustCompile(`(?:[\w"'-]+\.)*["']?`+regexp.QuoteMeta(name)+`["']?[ \t]*=[ \t]*(`+tomlValue+`)`).
		FindAllStringSubmatchIndex(d.body, -1)
}

// SwitchOn returns a TOML file with a setting made true.
func SwitchOn(raw []byte, key ...string) ([]byte, error) {
	document, err := TOML(raw)
	if err != nil {
		return nil, err
	}
	err = document.(*tomlFile).set("true", "true", key)
	return document.Bytes(), err
}

func (d *tomlFile) Set(value string, key ...string) error {
	quoted, _ := json.Marshal(value) // a string always encodes, and the result is a TOML string too
	return d.set(value, string(quoted), key)
}

// set gives key the value, which TOML spells as written.
func (d *tomlFile) set(value, written string, key []string) error {
	if now, ok := d.Get(key...); ok && now == value {
		return nil
	}
	wanted := maps.Clone(d.values)
	wanted[joined(key)] = value
	if !d.try(wanted, d.waysToSet(key, written)) {
		return fmt.Errorf("there is no safe way to add %s to it", strings.Join(key, "."))
	}
	return nil
}

// waysToSet returns the bodies that might give key the quoted value, best first.
func (d *tomlFile) waysToSet(key []string, quoted string) (bodies []string) {
	name := key[len(key)-1]
	table := key[:len(key)-1]
	splice := func(from, to int, text string) { bodies = append(bodies, d.body[:from]+text+d.body[to:]) }
	for _, at := range d.assignments(name) {
		splice(at[2], at[3], quoted)
	}
	var dotted []string // those that make the table with a dotted key
	for depth := len(table); depth > 0; depth-- {
		tableName := regexp.QuoteMeta(table[depth-1]) + `["']?[ \t]*`
		line := strings.Join(key[depth:], ".") + " = " + quoted
		// Inside an inline table.
		for _, at := range regexp.MustCompile(tableName+`=[ \t]*\{`).FindAllStringIndex(d.body, -1) {
			if rest := strings.TrimLeft(d.body[at[1]:], " \t"); strings.HasPrefix(rest, "}") {
				splice(at[1], at[1], " "+line)
			} else {
				splice(at[1], at[1], " "+line+",")
			}
		}
		// Below a heading.
		for _, at := range regexp.MustCompile(tableName+`\].*\n?`).FindAllStringIndex(d.ended(), -1) {
			body := d.ended()[:at[1]] + line + d.newline + d.ended()[at[1]:]
			if depth == len(table) {
				bodies = append(bodies, body)
			} else {
				dotted = append(dotted, body)
			}
		}
	}
	// The library lets a heading extend a table that dotted keys have made. Stricter readers do not.
	if d.hasDottedKeysIn(table[len(table)-1]) {
		atTop := strings.Join(key, ".") + " = " + quoted + d.newline + d.body
		return slices.Concat(bodies, dotted, []string{atTop})
	}
	return append(bodies, d.ended()+d.heading(table)+name+" = "+quoted+d.newline)
}

// hasDottedKeysIn reports whether a line begins with a dotted key that leads through the table of this name.
func (d *tomlFile) hasDottedKeysIn(name string) bool {
	const outerNames = `(?:[\w"'-]+[ \t]*\.[ \t]*)*`
	return regexp.MustCompile(`(?m)^[ \t]*` + outerNames + `["']?` + regexp.QuoteMeta(name) + `["']?[ \t]*\.`).MatchString(d.body)
}

func (d *tomlFile) heading(table []string) string {
	heading := "[" + strings.Join(table, ".") + "]" + d.newline
	if d.body != "" && d.body != heading {
		return d.newline + heading
	}
	return heading
}

func (d *tomlFile) Unset(key ...string) error {
	if _, ok := d.Get(key...); !ok {
		return nil
	}
	var bodies []string
	for _, at := range d.assignments(key[len(key)-1]) {
		before := strings.TrimRight(d.body[:at[0]], " \t")
		after := strings.TrimLeft(d.body[at[1]:], " \t")
		switch {
		case strings.HasPrefix(after, ","):
			after = after[1:]
		case strings.HasPrefix(after, "}"):
			before = strings.TrimSuffix(before, ",")
			after = d.body[at[1]:]
		case !strings.HasPrefix(after, "#"):
			_, after, _ = strings.Cut(after, "\n")
		}
		bodies = append(bodies, before+after)
	}
	wanted := maps.Clone(d.values)
	delete(wanted, joined(key))
	if !d.try(wanted, bodies) {
		return fmt.Errorf("there is no safe way to take %s out of it", strings.Join(key, "."))
	}
	d.dropIfEmpty(key[:len(key)-1])
	return nil
}

// dropIfEmpty takes out the heading of a table that holds nothing, if it is spelled as Set spells it.
func (d *tomlFile) dropIfEmpty(table []string) {
	for key := range d.values {
		if strings.HasPrefix(key, joined(table)+"\x00") {
			return
		}
	}
	heading := d.heading(table)
	if at := strings.LastIndex(d.body, heading); at >= 0 {
		d.try(d.values, []string{d.body[:at] + d.body[at+len(heading):]})
	}
}
