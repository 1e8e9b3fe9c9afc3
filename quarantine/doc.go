// Package quarantine is the store: it keeps what is about to be lost, writes
// receipts, undoes them and purges them. It knows no shell.
//
// A [Journal] writes one receipt, and a [History] reads them all.
//
// Every step is written to the manifest before anything moves. An interruption
// therefore leaves a step without its closing line, and whoever reads the
// receipt next settles it by comparing the entry with the path. A copy gets its
// name only when it is whole and synced. docs/design.md has the stored format.
package quarantine
