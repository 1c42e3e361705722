package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

func TestAnOldCopyGivesNoVerdict(t *testing.T) {
	var cache Cache
	start := time.Unix(1000, 0)
	expect := func(age time.Duration, pending, wanted bool) {
		t.Helper()
		_, err := cache.For("p", nil, start.Add(age)).Schema([]byte(subscription.UnnamedVersion))
		if errors.Is(err, subscription.ErrSchemaPending) != pending || (cache.Wanted() != "") != wanted {
			t.Fatalf("after %v: %v, and %q is wanted", age, err, cache.Wanted())
		}
	}
	expect(0, true, true)
	cache.Add(Copy{Lasting: true, version: cache.Wanted(), began: start})
	expect(0, false, false)
	expect(maxAge, false, true)
	expect(maxAge+1, true, true)
	cache.Add(Copy{Err: errors.New("away"), version: cache.Wanted(), began: start.Add(2 * maxAge)})
	expect(maxAge+1, true, true)
	cache.Add(Copy{Lasting: true, version: cache.Wanted(), began: start.Add(2 * maxAge)})
	expect(maxAge+1, false, false)
}

func TestOnlyJSONIsReadUnderTheLatestOfSeveralVersions(t *testing.T) {
	for _, kind := range []string{"JSON", "AVRO", "KEY_VALUE", "PROTOBUF", "PROTOBUF_NATIVE", "INT32", "STRING"} {
		for version := range 2 {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"type": %q, "version": %d, "data": ""}`, kind, version)
			}))
			source := Source{Topic: "persistent://a/b/c", Admin: &admin.Client{URL: server.URL}}
			got := source.Fetch(t.Context(), subscription.UnnamedVersion)
			server.Close()
			if ambiguous := strings.Contains(fmt.Sprint(got.Err), "several versions"); ambiguous != (version > 0 && kind != "JSON") || !got.Lasting {
				t.Errorf("version %d of %s: %+v", version, kind, got)
			}
		}
	}
}

func TestOnlyATopicWithNoSignOfASchemaHasNone(t *testing.T) {
	const unnamed, named = subscription.UnnamedVersion, "\x00\x00\x00\x00\x00\x00\x00\x00"
	var answers map[string]string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[strings.TrimPrefix(r.URL.Path, "/admin/v2/schemas/a/b/c/")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	line := func(context.Context, pulsar.Client, string, string, int64) (version, error) {
		switch {
		case answers == nil:
			return version{}, errNoCall
		case answers["tombstone"] != "":
			return version{}, subscription.ErrSchemaDeleted
		case answers["schema"] != "":
			return version{}, nil
		}
		return version{}, &refusal{status: http.StatusNotFound}
	}
	none, errDeleted := map[string]string{}, subscription.ErrSchemaDeleted
	for name, c := range map[string]struct {
		version       string // fetched earlier
		before, after map[string]string
		want          error
	}{
		"never had one":              {unnamed, none, none, nil},
		"a broker that cannot say":   {unnamed, nil, nil, nil},
		"a tombstone":                {unnamed, none, map[string]string{"tombstone": "yes"}, errDeleted},
		"a tombstone that is listed": {unnamed, none, map[string]string{"metadata": `{"info": {"version": 1}}`}, errDeleted},
		"seen, then forced out":      {unnamed, map[string]string{"schema": `{"type": "JSON"}`}, none, errDeleted},
		"another message names one":  {named, none, none, errDeleted},
	} {
		var cache Cache
		source := Source{Topic: "persistent://a/b/c-partition-2", Admin: &admin.Client{URL: server.URL}, line: line}
		answers = c.before
		cache.Add(source.Fetch(t.Context(), c.version))
		answers, source.lacksOne = c.after, false
		arrived := time.Now()
		cache.Add(source.Fetch(t.Context(), unnamed))
		if schema, err := cache.For("p", nil, arrived).Schema([]byte(unnamed)); schema != nil || !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}

func TestAShadowTopicIsNeverTakenToHaveNoSchema(t *testing.T) {
	var source string
	var status int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/admin/v2") {
		case "/persistent/a/b/shadow/properties":
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"PULSAR.SHADOW_SOURCE": %q}`, source)
		case "/schemas/public/default/live/schema":
			fmt.Fprint(w, `{"type": "JSON", "data": "{}"}`)
		case "/schemas/closed/ns/t/schema":
			w.WriteHeader(http.StatusForbidden)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	for _, c := range []struct {
		source         string
		status         int
		found, lasting bool
	}{
		{"persistent://public/default/live", http.StatusOK, true, true},
		{"public/default/live-partition-3", http.StatusOK, true, true},
		{"live", http.StatusOK, true, true},
		{"deleted", http.StatusOK, false, true},
		{"closed/ns/t", http.StatusOK, false, true},
		{"live", http.StatusForbidden, false, true},
		{"live", http.StatusServiceUnavailable, false, false},
	} {
		source, status = c.source, c.status
		shadow := Source{Topic: "persistent://a/b/shadow-partition-1", Admin: &admin.Client{URL: server.URL}}
		shadow.line = func(_ context.Context, _ pulsar.Client, _, owner string, _ int64) (version, error) {
			switch owner {
			case "persistent://public/default/deleted":
				return version{}, subscription.ErrSchemaDeleted
			case "persistent://a/b/shadow":
				return version{}, &refusal{status: http.StatusNotFound}
			}
			return version{}, nil
		}
		got := shadow.Fetch(t.Context(), subscription.UnnamedVersion)
		if (got.schema != nil) != c.found || (got.Err == nil) != c.found || got.Lasting != c.lasting {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestAVersionThatKeepsFailingStarvesNoOther(t *testing.T) {
	const lost, sound = "\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\x00\x01"
	var cache Cache
	arrived := time.Now()
	waits := func(version string) bool {
		_, err := cache.For("p", nil, arrived).Schema([]byte(version))
		return errors.Is(err, subscription.ErrSchemaPending)
	}
	waits(lost)
	waits(sound)
	for range 2 {
		cache.Add(Copy{version: cache.Wanted(), Lasting: cache.Wanted() == sound, began: arrived})
	}
	if waits(sound) || cache.Wanted() != lost {
		t.Errorf("%q is wanted, and the sound version waits: %v", cache.Wanted(), waits(sound))
	}
}

func TestAVersionThatTheBrokerCannotReadStopsHoldingItsMessages(t *testing.T) {
	start := time.Unix(1000, 0)
	for status, givenUp := range map[int]bool{http.StatusInternalServerError: true, http.StatusServiceUnavailable: false} {
		var cache Cache
		fail := func(after time.Duration) bool {
			return cache.Add(Copy{Err: fmt.Errorf("version 1: %w", &admin.StatusError{Status: status}), version: "1", began: start.Add(after)})
		}
		if fail(0) || fail(maxFailing-time.Second) || fail(maxFailing) != givenUp {
			t.Errorf("status %d is given up too early or too late", status)
		}
		if _, err := cache.For("p", nil, start.Add(maxFailing)).Schema([]byte("1")); err == nil || errors.Is(err, subscription.ErrSchemaPending) == givenUp {
			t.Errorf("status %d: %v", status, err)
		}
	}
}
