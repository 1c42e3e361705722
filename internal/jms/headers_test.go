package jms

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzHeaders(f *testing.F) {
	for _, text := range []string{"7", "2", "1790000000000", "cmVxLTQw", "cmVxLTQ", "order123", "persistent://a/b/c-partition-12"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		priority, persistent, at := DefaultPriority, true, int64(-7)
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			if persistent, at = n == 2, n; 0 <= n && n <= 9 {
				priority = int(n)
			}
		}
		if ReadPriority(text) != priority || ReadPersistent(text) != persistent || ReadTime(text, -7) != at {
			t.Fatalf("%q is priority %d, persistent %v, time %d", text, ReadPriority(text), ReadPersistent(text), ReadTime(text, -7))
		}

		id, kept := strings.CutPrefix(string(AppendCorrelationID([]byte("before"), []byte(text))), "before")
		if !kept || id != text && !utf8.ValidString(id) {
			t.Fatalf("%q is the correlation id %q", text, id)
		}
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding} {
			if id := AppendCorrelationID(nil, encoding.AppendEncode(nil, []byte(text))); utf8.ValidString(text) && string(id) != text {
				t.Fatalf("%q comes back from Base64 as %q", text, id)
			}
		}

		if n := Partition(text); n < -1 || n >= 0 && !strings.HasSuffix(text, strconv.Itoa(n)) || Partition(text+"-partition-3") != 3 {
			t.Fatalf("%q is partition %d", text, n)
		}
	})
}
