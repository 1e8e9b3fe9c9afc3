// Package regen tells which directories a tool can make again. What cannot be read is not among them.
package regen

import (
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
)

// Tag is the file by which a directory declares itself a cache.
const Tag = "CACHEDIR.TAG"

const (
	// Nobody keeps work under these names.
	regenerable = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .next .nuxt .turbo .parcel-cache .svelte-kit"
	// These usually hold only products, which is enough if git ignores them too.
	products = "build dist out target obj coverage .cache .gradle .venv venv _build"
)

// Named reports whether a directory of this name can be made again.
func Named(name string) bool { return slices.Contains(strings.Fields(regenerable), name) }

// NamedLikeProducts reports whether a directory of this name can be made again if git ignores it.
func NamedLikeProducts(name string) bool { return slices.Contains(strings.Fields(products), name) }

// InNamed reports whether the directory at a relative path is, or lies in, one that can be made again by its name.
func InNamed(dir string) bool { return slices.ContainsFunc(strings.Split(dir, "/"), Named) }

// NamedLikeCompiled reports whether a file's name alone says that a compiler has made it.
func NamedLikeCompiled(name string) bool {
	return slices.Contains(strings.Fields(".o .a .so .dylib .dll .exe .obj .class .pyc .pyo .rlib .beam .elc .gch"), filepath.Ext(name))
}

// IsCompiled reports whether the regular file at path, which has that mode, is a compiler's by its name or its first bytes.
func IsCompiled(path string, mode uint32) bool {
	const elf, machO, universal = "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"
	return NamedLikeCompiled(path) || (mode&0o111 != 0 && slices.Contains([]string{elf, machO, universal}, fsx.Start(path, len(elf))))
}

// Tagged reports whether dir holds a Tag with the standard's signature.
func Tagged(dir string) bool {
	const signature = "Signature: 8a477f597d28d172789f06886806bc55"
	return fsx.Start(filepath.Join(dir, Tag), len(signature)) == signature
}

// Is reports whether path is a directory that can be made again.
func Is(path string) bool {
	return isDir(path) && (Named(filepath.Base(path)) || Tagged(path))
}

func isDir(path string) bool {
	info, err := fsx.Lstat(path)
	return err == nil && info.IsDir()
}

// InBuildDir reports whether the path sub, below top, is or lies in a directory of products.
func InBuildDir(top, sub string) bool {
	for dir := range fsx.Upward(filepath.Clean(sub)) {
		path := filepath.Join(top, dir)
		if dir == "." || !isDir(path) {
			continue
		}
		if NamedLikeProducts(filepath.Base(dir)) || Is(path) {
			return true
		}
	}
	return false
}
