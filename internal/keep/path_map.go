package keep

import (
	"maps"
	"path/filepath"
	"slices"

	"safeswap/internal/sys/fsx"
)

// pathMap is a map by clean, absolute paths that finds those inside a directory without looking at the others.
// Its zero value is empty.
type pathMap[V any] struct {
	values map[string]V
	inside map[string]fsx.PathSet // for each directory, the entries in it that lead to a value
}

func (m *pathMap[V]) get(path string) V { return m.values[path] }

func (m *pathMap[V]) set(path string, value V) {
	if m.values == nil {
		m.values, m.inside = map[string]V{}, map[string]fsx.PathSet{}
	}
	m.values[path] = value
	for dir := filepath.Dir(path); dir != path && !m.inside[dir][path]; path, dir = dir, filepath.Dir(dir) {
		if m.inside[dir] == nil {
			m.inside[dir] = fsx.PathSet{}
		}
		m.inside[dir][path] = true
	}
}

func (m *pathMap[V]) remove(path string) {
	delete(m.values, path)
	for dir := filepath.Dir(path); dir != path && len(m.inside[path]) == 0; path, dir = dir, filepath.Dir(dir) {
		if _, hasValue := m.values[path]; hasValue {
			return
		}
		delete(m.inside, path)
		delete(m.inside[dir], path)
	}
}

// within returns the values at and below path, in the order of their names and each directory before its content.
func (m *pathMap[V]) within(path string) (values []V) {
	if value, isThere := m.values[path]; isThere {
		values = append(values, value)
	}
	for _, entry := range slices.Sorted(maps.Keys(m.inside[path])) {
		values = append(values, m.within(entry)...)
	}
	return values
}
