package filterd

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// logSpacing keeps a fault that every request meets from flooding the log.
const logSpacing = 10 * time.Second

var errFault = errors.New("a fault in the daemon: see its log")

// sparseLog writes at most one line in each logSpacing.
type sparseLog struct {
	log  *slog.Logger
	next atomic.Int64 // in Unix nanoseconds
}

func (l *sparseLog) isDue() bool {
	now, next := time.Now().UnixNano(), l.next.Load()
	return now >= next && l.next.CompareAndSwap(next, now+int64(logSpacing))
}

// faultLog keeps a bug that one request meets from ending the process.
type faultLog struct {
	sparseLog
	count prometheus.Counter
}

// survive gives false if the work panics.
func (l *faultLog) survive(work func()) (finished bool) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		if l.count.Inc(); !l.isDue() {
			return
		}
		cause := fmt.Sprintf("a %T", value) // its text could quote a message
		if fault, ok := value.(runtime.Error); ok {
			cause = fault.Error()
		}
		l.log.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
	}()
	work()
	return true
}
