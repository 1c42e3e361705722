package integration

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// onPulsar says whether the run was asked for a line of releases, such as "3" or "4.2".
func onPulsar(line string) bool { return strings.HasPrefix(os.Getenv("FILTERD_PULSAR"), line+".") }

func skipOnPulsar(t *testing.T, line, reason string) {
	if onPulsar(line) {
		t.Skip("not on Pulsar " + line + ": " + reason)
	}
}

// Pulsar 3's Key_Shared dispatcher gives up on its replays after a read of which it sends nothing.
func TestALongRunOfMissesFollowsAHold(t *testing.T) {
	s := newScene(t)
	consumers := s.strictConsumers()
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.publish(slices.Repeat(append(slices.Repeat([]props{us}, 999), eu), 3)...)
	for name := range consumers {
		s.awaitLog("[" + name + "] delivery is paused")
	}
	restore()
	s.expectOfEach(consumers, 999, 1999, 2999)
}
