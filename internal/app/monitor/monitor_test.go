package monitor

import (
	"context"
	"log/slog"
	"net/http"
	"testing"
)

func TestReadinessBeginsLaterAndEndsSoonerThanMetrics(t *testing.T) {
	serving, stop := context.WithCancel(t.Context())
	defer stop()
	server, err := Start(serving, Options{Address: "127.0.0.1:0"}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	expect := func(path string, want int) {
		t.Helper()
		response, err := http.Get("http://" + server.Address.String() + path)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s gave %s, want %d", path, response.Status, want)
		}
	}
	expect("/readyz", http.StatusServiceUnavailable)
	server.Ready()
	expect("/readyz", http.StatusOK)
	stop()
	expect("/readyz", http.StatusServiceUnavailable)
	expect("/metrics", http.StatusOK)
}
