package wire

// Cursor is a reader's place in the open entry.
type Cursor struct {
	Body        []byte // a single message's stored payload, or a batch's members
	At          int    // where the next member starts
	PayloadSize int    // of the member that ends there
	Next, End   int    // indexes
}

// CursorOf returns the cursor of a *batch.Reader, so that a sieve can move it. Package batch sets it.
var CursorOf func(reader any) *Cursor

// LengthSize is that of the big-endian length before metadata.
const LengthSize = 4
