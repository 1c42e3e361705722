package entrytest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// Stored is an entry that a real client wrote, and what is known of it.
type Stored struct {
	File     string
	Path     string `json:"-"`
	Data     []byte `json:"-"`
	Count    int
	Messages []struct {
		Index       *int
		Properties  map[string]string
		Key         *string
		OrderingKey string `json:"ordering_key"`
		NullValue   bool   `json:"null_value"`
		SHA256      string `json:"payload_sha256"`
	}
	Selector, Verdict string
	Selected          []int
	Unreadable        bool
}

// ReadStored reads the entries of batch/testdata, given the path to that folder.
func ReadStored(t testing.TB, folder string) []Stored {
	t.Helper()
	index, err := os.ReadFile(filepath.Join(folder, "entries.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var entries []Stored
	for line := range bytes.Lines(index) {
		var s Stored
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		s.Path = filepath.Join(folder, s.File)
		if s.Data, err = os.ReadFile(s.Path); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, s)
	}
	if len(entries) == 0 {
		t.Fatalf("%s lists no entries", folder)
	}
	return entries
}
