package registry

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// registered has JSON schemas of one field each, by version.
type registered struct {
	fields []string
	faults map[int64]error
	asked  int
}

func (r *registered) get(_ context.Context, _ pulsar.Client, _, _ string, number int64) (version, error) {
	if r.asked++; number == latest {
		number = int64(len(r.fields) - 1)
	}
	if number < 0 {
		return version{}, &refusal{status: http.StatusNotFound}
	}
	definition := fmt.Appendf(nil, `{"type": "record", "name": "R", "fields": [{"name": %q, "type": "int"}]}`, r.fields[number])
	return version{Schema: payload.Schema{Type: "JSON", Data: definition}, number: number}, r.faults[number]
}

func isUndecided(t *testing.T, name string, fetched Copy) bool {
	t.Helper()
	filter, err := subscription.NewFilter(subscription.Settings{Consumer: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: name + " = 1"}})
	if err != nil || fetched.Err != nil {
		t.Fatal(err, fetched.Err)
	}
	schemas := OnDemand(func(string) Copy { return fetched })
	_, decision := filter.Message(subscription.Message{Payload: []byte("{}"), SchemaVersion: []byte(fetched.version), Schemas: schemas}, 1)
	return decision.Undecided.Has(0)
}

func TestAVersionComesWithThoseBeforeIt(t *testing.T) {
	r := &registered{fields: []string{"zone", "area", "district"}}
	source, second := Source{line: r.get}, string(binary.BigEndian.AppendUint64(nil, 1))
	expect := func(version, name string, undecided bool) {
		t.Helper()
		if isUndecided(t, name, source.Fetch(t.Context(), version)) != undecided {
			t.Errorf("%s under %q of %v: want undecided to be %v", name, version, r.fields, undecided)
		}
	}
	expect(subscription.UnnamedVersion, "zone", true)
	expect(subscription.UnnamedVersion, "colour", false)
	expect(second, "zone", true)
	expect(second, "district", false)
	if r.asked != 4+2 {
		t.Errorf("asked %d times, though earlier versions do not change", r.asked)
	}

	r.fields = []string{"colour", "size"} // deleted, and registered afresh
	expect(second, "colour", true)
	expect(second, "zone", false)

	r.fields, r.asked = nil, 0
	for n := range 1000 {
		r.fields = append(r.fields, fmt.Sprint("f", n))
	}
	if source.Fetch(t.Context(), subscription.UnnamedVersion); r.asked != 1+maxEarlier {
		t.Errorf("asked %d times", r.asked)
	}
}

func TestAnEarlierVersionThatIsNotToBeHadDropsNothing(t *testing.T) {
	fetch := func(status int) Copy {
		r := &registered{fields: []string{"zone", "area"}, faults: map[int64]error{0: &refusal{status: status}}}
		return (&Source{line: r.get}).Fetch(t.Context(), subscription.UnnamedVersion)
	}
	for status, undecided := range map[int]bool{http.StatusNotFound: false, http.StatusForbidden: true, http.StatusInternalServerError: true} {
		if got := fetch(status); isUndecided(t, "zone", got) != undecided || isUndecided(t, "area", got) {
			t.Errorf("status %d", status)
		}
	}
	if got := fetch(http.StatusServiceUnavailable); got.Err == nil || got.Lasting {
		t.Errorf("while the broker is not ready: %+v", got)
	}
}

func TestAJMSMessageNeedsNoAdminAPIWhereThereIsNoSchema(t *testing.T) {
	calls := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls++
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	var cache Cache
	r := new(registered)
	source := Source{Topic: "persistent://a/b/c", Admin: &admin.Client{URL: server.URL}, line: r.get}
	expect := func(producer string, arrived time.Time, awaited, presumed string) {
		t.Helper()
		schemas := cache.For(producer, map[string]string{jms.MessageType: "text"}, arrived)
		_, err := schemas.Schema([]byte(subscription.UnnamedVersion))
		if (err != nil) != (awaited != "") || err != nil && cache.Awaited() != awaited || Presumed(schemas) != presumed {
			t.Fatalf("%v, awaiting %q and presuming %q", err, cache.Awaited(), Presumed(schemas))
		}
	}
	start := time.Now()
	expect("a", start, Presence, "")
	for range 3 {
		cache.Add(source.Fetch(t.Context(), Presence))
	}
	expect("a", start, "", "")
	expect("another", start.Add(time.Hour), "", Presence)
	if calls != 1 {
		t.Errorf("%d calls, where one asks whether it is a shadow topic", calls)
	}
	r.fields = []string{"zone"}
	cache.Add(source.Fetch(t.Context(), Presence))
	expect("a", start, subscription.UnnamedVersion, "")
}

func TestWhoeverMayNotReadSchemasLearnsThatThereIsNone(t *testing.T) {
	calls := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/admin/v2/persistent/a/b/c/properties" {
			calls++
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	r := new(registered)
	source := Source{Topic: "persistent://a/b/c", Admin: &admin.Client{URL: server.URL}, line: r.get}
	for range 3 {
		if got := source.Fetch(t.Context(), subscription.UnnamedVersion); got.Err != nil || calls != 1 {
			t.Fatalf("after %d calls: %+v", calls, got)
		}
	}
	r.fields = []string{"zone"}
	if got := source.Fetch(t.Context(), subscription.UnnamedVersion); !admin.HasStatus(got.Err, http.StatusForbidden) || !got.Lasting {
		t.Errorf("with a schema: %+v", got)
	}
}
