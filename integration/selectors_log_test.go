package integration

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// loggedPosition waits for the line that ends a text with a position, and returns that.
func (s *scene) loggedPosition(text string) (ledger, entry int) {
	s.Helper()
	s.awaitLog(text + " from position")
	match := regexp.MustCompile(regexp.QuoteMeta("["+s.topic+"]") + `.*` + regexp.QuoteMeta(text) + ` from position (\d+):(\d+)`).FindStringSubmatch(cluster.Log())
	if match == nil {
		s.Fatalf("no position follows %q", text)
	}
	ledger, _ = strconv.Atoi(match[1])
	entry, _ = strconv.Atoi(match[2])
	return ledger, entry
}

func TestTheLoggedPositionReplaysAllThatASelectorDropped(t *testing.T) {
	s := newScene(t)
	const wrong = "region = 'eu' AND JMSPriority = 5"
	options := pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: selecting(inEU)}
	consumer := s.subscribe(options)
	s.publish(us, eu, us, eu, eu)
	s.expect(consumer, 1)
	s.receive(consumer, 2) // behind the read position, and still to be judged again
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 2 })
	consumer.Close()
	s.publish(everyNth(100, backlog)...)

	s.setSelector("sub", wrong)
	ledger, entry := s.loggedPosition(fmt.Sprintf("[sub] the selector is %q", wrong))
	dropped := s.counting(swept, "dropped")
	consumer = s.subscribe(options)
	if s.drained("sub"); dropped() == 0 {
		t.Error("the backlog was not swept")
	}
	consumer.Close()

	s.setSelector("sub", inEU)
	if l, e := s.loggedPosition(fmt.Sprintf("; it was %q", wrong)); l != ledger || e != entry {
		t.Errorf("the wrong selector began at %d:%d, and is now said to have at %d:%d", ledger, entry, l, e)
	}
	s.call(http.MethodPost, "/subscription/sub/resetcursor", map[string]int{"ledgerId": ledger, "entryId": entry})
	s.expectOnce(s.subscribe(options), append([]int{3, 4}, steps(5, 5+backlog, 100)...)...)
	s.drained("sub")
}

func TestEachChangeOfWhatDropsIsLoggedOnce(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU, dryRun, "true")})
	s.publish(eu)
	s.expect(consumer, 0)
	s.loggedPosition(`the selector is "region = 'eu'" (dry run)`)
	s.setProperties("sub", selecting(inEU, dryRun, "true", "owner", "billing"))
	s.publish(eu)
	s.expect(consumer, 1)
	s.setSelector("sub", "region =\n'"+strings.Repeat("é", 1000)+"'")
	s.loggedPosition(`the selector is "region =?'` + strings.Repeat("é", 190) + `..." (1011 characters)`)
	s.setProperties("sub", props{"owner": "billing"})
	s.loggedPosition("the selector is none")
	if lines := s.logLines("the selector is"); lines != 3 {
		t.Errorf("%d changes were logged", lines)
	}
}
