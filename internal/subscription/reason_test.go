package subscription

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// Reasons reach logs. One that is always one of these holds no message content.
var knownReason = regexp.MustCompile(`^(` + strings.Join([]string{
	`corrupt or foreign entry: (metadata (runs past the end|does not parse)|broker entry metadata runs past the end|` +
		`checksum (is cut short|does not match)|a batch of no messages|unknown codec \d+|\d+ bytes cannot hold \d+ messages|` +
		`\d+ bytes of (LZ4|zlib|zstd|Snappy) cannot hold \d+|(LZ4|zlib|zstd|Snappy) does not decode to the stated \d+ bytes|` +
		`message \d+ of the batch (runs past the end|does not parse)|bytes follow message \d+, the last of the batch)`,
	`past a limit: (a batch of \d+ messages|\d+ bytes uncompressed), where \d+ are allowed`,
	`encrypted: only a consumer can open this batch`,
}, "|") + `)$`)

func TestAnUnreadableEntryIsNotQuoted(t *testing.T) {
	random, set := rand.New(rand.NewPCG(19, 20)), setOf(t, "qty > 1")
	var judge Judge
	reasons := map[string]bool{}
	for _, stored := range entrytest.ReadStored(t, "../../batch/testdata") {
		for range 100 {
			data := bytes.Clone(stored.Data)
			data[random.IntN(len(data))] ^= byte(1 + random.IntN(255))
			if err := judge.Entry(set, Entry{Data: data, Verified: true}).Unreadable; err != nil {
				reasons[err.Error()] = true
			}
		}
	}
	for reason := range reasons {
		if !knownReason.MatchString(reason) {
			t.Errorf("%q may hold part of a message", reason)
		}
	}
	if len(reasons) < 20 {
		t.Errorf("only %d reasons came up, which tests too little", len(reasons))
	}
}

func TestADoubtNamesOnlyWhatTheSelectorDoes(t *testing.T) {
	set := setOf(t, "a\x1b\u202e > 1 OR b > 1 OR JMSMessageID = 'x'")
	m := entrytest.With("a\x1b\u202e", "secret", "a\x1b\u202e_jsmtype", "short", "b", "secret", "b_jsmtype", "secret", "REAL_TOPIC", "secret")
	const want = `property "a\x1b\u202e" is not of its stated type; a retry copy or dead letter has lost its JMSMessageID`
	if doubts := new(Judge).Entry(set, batchOf(1, m)).Doubts; len(doubts) != 1 || doubts[0].Reason != want {
		t.Errorf("got %+v, want %s", doubts, want)
	}
}
