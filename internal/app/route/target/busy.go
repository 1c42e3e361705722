package target

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// longestPause keeps one wrong header from stopping a route for days. A target that means it can ask again.
const longestPause = time.Hour

// BusyError is a request to slow down, which says nothing against the message.
type BusyError struct {
	Answer string
	Pause  time.Duration // how long the sender will hold back by itself; 0 if the target did not say
}

func (e *BusyError) Error() string {
	if e.Pause > 0 {
		return fmt.Sprintf("%s, retry after %v", e.Answer, e.Pause)
	}
	return e.Answer
}

// busyErrorOf gives nil for any other answer. A 503 that names no time is a failure like any other.
func busyErrorOf(response *http.Response) *BusyError {
	pause, isNamed := retryAfter(response.Header)
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable && isNamed {
		return &BusyError{statusOf(response), min(max(pause, 0), longestPause)}
	}
	return nil
}

func retryAfter(header http.Header) (pause time.Duration, isNamed bool) {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 { // some servers send fractions
		return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second)), true
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0, false
	}
	if now, err := http.ParseTime(header.Get("Date")); err == nil { // the server's clock may differ from ours
		return until.Sub(now), true
	}
	return time.Until(until), true
}

// pause holds back every request to one server, since the server's limit is on all of them.
type pause struct {
	mutex sync.Mutex
	until time.Time
}

func (p *pause) extend(d time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.until = time.Now().Add(max(d, time.Until(p.until)))
}

func (p *pause) await(ctx context.Context) error {
	for {
		p.mutex.Lock()
		left := time.Until(p.until)
		p.mutex.Unlock()
		if left <= 0 {
			return nil
		}
		if err := wait.For(ctx, left); err != nil {
			return err
		}
	}
}
