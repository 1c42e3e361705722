package target

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// holdMemory is far longer than the minute that the library may wait between two tries to reconnect.
const holdMemory = 10 * time.Minute

var errHeld = errors.New("a backlog quota holds the producer")

// isHold is true for producer_request_hold. The other policy's refusal ends in Exception.
func isHold(err error) bool {
	return err != nil && strings.Contains(err.Error(), "ProducerBlockedQuotaExceededError")
}

// holds knows when a backlog quota last refused a producer of each topic. The broker drops a connected
// producer without a reason, and the library tells only its logger why it cannot reconnect.
type holds struct {
	mutex  sync.Mutex
	latest map[string]time.Time
}

func (h *holds) note(topic string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.latest == nil {
		h.latest = map[string]time.Time{}
	}
	maps.DeleteFunc(h.latest, func(_ string, at time.Time) bool { return time.Since(at) > holdMemory })
	h.latest[jms.WithoutPartition(topic)] = time.Now()
}

// touched reports whether a producer has been held. It may then stay silent for a minute after the hold has ended.
func (h *holds) touched(p *producer) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.latest[jms.WithoutPartition(p.Topic())].After(p.opened)
}

// holdLogger writes nothing, and notes holds.
type holdLogger struct {
	log.Logger
	holds *holds
	topic string
}

func (l *holdLogger) SubLogger(fields log.Fields) log.Logger {
	if topic, isNamed := fields["topic"].(string); isNamed {
		return &holdLogger{l.Logger, l.holds, topic}
	}
	return l
}

func (l *holdLogger) WithError(err error) log.Entry {
	if isHold(err) {
		l.holds.note(l.topic)
	}
	return l.Logger.WithError(err)
}
