package wire

// Cursor is a reader's place in the open entry.
type Cursor struct {
	Body        []byte // a single message's stored payload, or a batch's members
	At          int    // where the next member starts
	PayloadSize int    // of the member that ends there
	Next, End   int    // indexes
}

// Holder is embedded in a public type, to which it adds no exported name.
type Holder struct{ cursor Cursor }

func (h *Holder) held() *Cursor { return &h.cursor }

// CursorOf returns the cursor of a *batch.Reader, so that a sieve can move it.
func CursorOf(reader interface{ held() *Cursor }) *Cursor { return reader.held() }

// LengthSize is that of the big-endian length before metadata.
const LengthSize = 4
