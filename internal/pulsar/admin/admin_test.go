package admin

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
)

// answering gives a client of a server that has a status for each request, counted from 1.
func answering(t *testing.T, status func(number int64) int) (Client, *atomic.Int64) {
	requests := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(status(requests.Add(1)))
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return Client{URL: server.URL}, requests
}

func TestARequestOverTheBrokersLimitIsSentAgainWhole(t *testing.T) {
	client, requests := answering(t, func(number int64) int {
		if number < 3 {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
	var echo []int
	if err := client.Call(t.Context(), http.MethodPut, "/x", []int{1, 2}, &echo); err != nil || !slices.Equal(echo, []int{1, 2}) || requests.Load() != 3 {
		t.Errorf("got %v, %v after %d requests", echo, err, requests.Load())
	}
}

// It may have had its effect.
func TestARequestThatFailsOtherwiseIsNotSentAgain(t *testing.T) {
	for _, status := range []int{http.StatusConflict, http.StatusInternalServerError, http.StatusServiceUnavailable} {
		client, requests := answering(t, func(int64) int { return status })
		if err := client.Call(t.Context(), http.MethodPost, "/x", nil, nil); !HasStatus(err, status) || requests.Load() != 1 {
			t.Errorf("%d: got %v after %d requests", status, err, requests.Load())
		}
	}
}

func TestWaitingForTheLimitEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client, requests := answering(t, func(number int64) int {
		if number == 2 {
			cancel()
		}
		return http.StatusTooManyRequests
	})
	if err := client.Call(ctx, http.MethodGet, "/x", nil, nil); err == nil || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
