package target

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestWhichAnswersAskToSlowDown(t *testing.T) {
	const notBusy, noon = time.Duration(-1), "Sat, 02 Jan 2027 12:00:00 GMT"
	for _, c := range []struct {
		status     int
		retryAfter string
		want       time.Duration
	}{
		{429, "120", 2 * time.Minute},
		{503, "0.5", time.Second / 2},
		{429, "99999999999999999999", longestPause},
		{503, "Sat, 02 Jan 2027 12:00:30 GMT", 30 * time.Second},
		{429, "Saturday, 02-Jan-27 12:01:00 GMT", time.Minute},
		{503, "Sat, 02 Jan 2027 11:00:00 GMT", 0},
		{429, "", 0},
		{429, "soon", 0},
		{503, "", notBusy},
		{503, "-1", notBusy},
		{500, "1", notBusy},
	} {
		got := notBusy
		if busy := busyErrorOf(&http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.retryAfter}, "Date": {noon}}}); busy != nil {
			got = busy.Pause
		}
		if got != c.want {
			t.Errorf("%d with %q: got %v, want %v", c.status, c.retryAfter, got, c.want)
		}
	}
}

func TestAPauseHoldsBackOtherMessagesToo(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	w, err := newWeb(ruleOf(t, fmt.Sprintf("http: %q", server.URL), "forward: {to: t}").Forward[0].To)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Send(t.Context(), []*Parcel{{Message: bareMessage{}, Address: server.URL}}); !errors.As(err, new(*BusyError)) {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := w.Send(ctx, []*Parcel{{Message: bareMessage{}, Address: server.URL}}); !errors.Is(err, context.DeadlineExceeded) || requests.Load() != 1 {
		t.Errorf("after %d requests: %v", requests.Load(), err)
	}
}
