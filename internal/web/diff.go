package web

import (
	"encoding/base64"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/text/textdiff"
)

// diffPage is a part of one file's diff.
type diffPage struct {
	Rows []textdiff.Row `json:"rows"`
	// Rest is how many rows come after these.
	Rest int `json:"rest"`
	// Before and After are data URLs, if the file is an image.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Remark string `json:"remark,omitempty"`
}

// pageOf returns as many rows as a browser draws at once without a pause.
func pageOf(lines []string, from int) diffPage {
	const mostRows, mostBytes = 1000, 256 << 10
	from = min(max(from, 0), len(lines))
	to := from
	for bytes := 0; to < len(lines) && to-from < mostRows && bytes < mostBytes; to++ {
		bytes += len(lines[to])
	}
	return diffPage{Rows: textdiff.Rows(lines, from, to), Rest: len(lines) - to}
}

// withImages adds the two versions of the file at path, as far as they are images.
func (p diffPage) withImages(path string, old, now textdiff.Version) diffPage {
	p.Before, p.After = imageURL(path, old), imageURL(path, now)
	return p
}

// imageURL is safe for an SVG file too: as an image, that can run no script and load nothing.
func imageURL(path string, v textdiff.Version) string {
	mediaType, data := http.DetectContentType(v.Data), v.Data
	if strings.EqualFold(filepath.Ext(path), ".svg") && v.IsRegular() && v.Text != "" {
		mediaType, data = "image/svg+xml", []byte(v.Text)
	}
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/x-icon", "image/svg+xml"}, mediaType) {
		return ""
	}
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}
