package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

func TestAnOldCopyGivesNoVerdict(t *testing.T) {
	var cache Cache
	start := time.Unix(1000, 0)
	expect := func(age time.Duration, pending, wanted bool) {
		t.Helper()
		_, err := cache.For("p", start.Add(age)).Schema([]byte(subscription.UnnamedVersion))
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
			got := Fetch(t.Context(), admin.Client{URL: server.URL}, "persistent://a/b/c", subscription.UnnamedVersion)
			server.Close()
			if ambiguous := strings.Contains(fmt.Sprint(got.Err), "several versions"); ambiguous != (version > 0 && kind != "JSON") || !got.Lasting {
				t.Errorf("version %d of %s: %+v", version, kind, got)
			}
		}
	}
}
