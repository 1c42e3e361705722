package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// alertsTo starts an instance for each handler, and returns a way to raise an alert that is never passed over.
func alertsTo(t *testing.T, handlers ...func(http.ResponseWriter, []postedAlert)) (raise func(time.Time) error) {
	var addresses []string
	for _, handle := range handlers {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var alerts []postedAlert
			if err := json.NewDecoder(r.Body).Decode(&alerts); err == nil {
				handle(w, alerts)
			}
		}))
		t.Cleanup(server.Close)
		addresses = append(addresses, fmt.Sprintf("%q", server.URL))
	}
	alert := ruleOf(t, "alertmanager: ["+strings.Join(addresses, ", ")+"]", "alert: {name: A, to: t}").Alert
	alert.Every = 0
	sender, err := Open(alert.To, Options{Report: func(error) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sender.Close)
	return func(at time.Time) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		_, err := sender.Send(ctx, []*Parcel{{Message: bareMessage{}, Notice: &Notice{Alert: alert, Labels: map[string]string{"alertname": "A"}, Raised: at}}})
		return err
	}
}

func TestASilentInstanceHoldsUpNoAlert(t *testing.T) {
	raise := alertsTo(t, func(http.ResponseWriter, []postedAlert) { <-t.Context().Done() }, func(http.ResponseWriter, []postedAlert) {})
	for range 3 {
		if err := raise(time.Now()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnInstanceThatIsBackNeedNotWaitForABusyOne(t *testing.T) {
	var requests atomic.Int64
	raise := alertsTo(t, func(w http.ResponseWriter, _ []postedAlert) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	}, func(w http.ResponseWriter, _ []postedAlert) {
		if requests.Add(1) <= 2 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	if err := raise(time.Now()); !errors.As(err, new(*BusyError)) {
		t.Fatalf("with one instance busy and one down: %v", err)
	}
	if err := raise(time.Now()); err != nil {
		t.Error(err)
	}
}

func TestAnAlertKeepsItsStartWhileItFires(t *testing.T) {
	posted := make(chan postedAlert, 1)
	raise := alertsTo(t, func(_ http.ResponseWriter, alerts []postedAlert) { posted <- alerts[0] })
	now := time.Now()
	first, afterTheEnd := now.Add(-time.Hour), now.Add(2*leastFiring)
	for _, step := range [][2]time.Time{{first, first}, {now, first}, {afterTheEnd, afterTheEnd}} {
		if err := raise(step[0]); err != nil {
			t.Fatal(err)
		}
		if got := <-posted; !got.StartsAt.Equal(step[1]) || got.EndsAt.Before(now.Add(leastFiring)) {
			t.Errorf("raised at %v, it is %+v", step[0], got)
		}
	}
}
