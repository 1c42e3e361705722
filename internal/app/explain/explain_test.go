package explain

import (
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

func TestMessage(t *testing.T) {
	filter, err := subscription.NewFilter(subscription.Settings{
		Scope:        subscription.Scope{Type: subscription.Exclusive},
		Subscription: map[string]string{"jms.filtering": "true", "jms.selector": "total > 100 AND NOT (regoin\n\t = 'eu')"},
		Consumer:     map[string]string{"jms.selector": "note <> '\x1b" + strings.Repeat("x", 99) + "'"},
	})
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	Message(&got, filter.ExplainMessage(subscription.Message{Properties: map[string]string{"total": "250", "region": "eu", "note": "\x1b"}}, 0))
	want := `drop: the subscription's selector is unknown
  the subscription's selector:
  unknown    AND
  true         total > 100        total is '250'
  unknown      NOT
  unknown        (regoin = 'eu')  regoin is not set; the message has region
  the consumer's selector:
  true       note <> '�` + strings.Repeat("x", 50) + `...  note is '\x1b'
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}
