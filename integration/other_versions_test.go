package integration

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func skipOnPulsar3(t *testing.T, reason string) {
	if strings.HasPrefix(os.Getenv("FILTERD_PULSAR"), "3.") {
		t.Skip("not on Pulsar 3: " + reason)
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
