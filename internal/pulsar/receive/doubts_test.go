package receive

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

type unversioned struct{ sized }

func (unversioned) SchemaVersion() []byte { return nil }

// Payload is in Avro, which takes a schema to read.
func (m unversioned) Payload() []byte { return []byte{byte(2 * m.size)} }

func TestAMessageThatNamesNoVersionIsDroppedOnlyByALaterCopy(t *testing.T) {
	var hasSchema atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hasSchema.Load() {
			fmt.Fprintf(w, `{"type": "AVRO", "data": %q}`, `{"type": "record", "name": "R", "fields": [{"name": "size", "type": "int"}]}`)
		} else if strings.HasSuffix(r.URL.Path, "/schema") {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	var p partition
	results := map[outcome][]int{}
	p.filter = localFilter{fixed: true, schemas: p.schemas.cache.For, emit: func(d *Delivery, result outcome) {
		results[result] = append(results[result], d.message.(unversioned).serial)
	}}
	s := &p.filter
	s.rules = rulesOf(t, planOf(t, true, Options{Selector: "size > 5"}), settings{})
	add := func(serial, size int, producer string) {
		s.add(&Delivery{message: unversioned{sized{numbered{serial: serial, size: size}, producer}}}, time.Now())
	}
	fetch := func(wantPressing bool) {
		t.Helper()
		version, pressing := p.wantedSchema()
		source := registry.Source{Topic: topic, Admin: &admin.Client{URL: server.URL}}
		if pressing != wantPressing || !p.schemas.cache.Add(source.Fetch(t.Context(), version)) {
			t.Fatalf("%q is wanted, and pressing is %v", version, pressing)
		}
		s.judgeWaiting(time.Now())
	}
	expect := func(step string, delivered, dropped []int) {
		t.Helper()
		if s.release(); !slices.Equal(results[deliver], delivered) || !slices.Equal(results[drop], dropped) {
			t.Fatalf("%s: %v", step, results)
		}
		clear(results)
	}

	add(0, 9, "a")
	fetch(true)
	expect("with no schema", nil, []int{0})
	var many []int
	for serial := range manyDoubts {
		add(serial, 9, "a")
		many = append(many, serial)
	}
	add(-1, 9, "")
	expect("a match does not wait for them", []int{-1}, nil)
	fetch(true)
	expect("one fetch serves them all", nil, many)

	hasSchema.Store(true)
	add(1, 9, "a")
	add(2, 1, "a")
	expect("by the old copy", nil, nil)
	fetch(false)
	expect("the producer kept its name, and took up a schema", []int{1}, []int{2})
	if version, _ := p.wantedSchema(); version != "" || s.bytes != 0 || s.matches != 0 {
		t.Errorf("left over: %+v", s)
	}
}

func TestDoubtsGetATurnBesideAVersionThatKeepsFailing(t *testing.T) {
	var p partition
	source := registry.Source{}
	p.schemas.cache.Want("lost")
	p.filter.doubt(&candidate{delivery: &Delivery{message: sized{}}, presumed: subscription.UnnamedVersion})
	p.filter.schemasAway = true
	version, _ := p.wantedSchema()
	failed := source.Fetch(t.Context(), version)
	failed.Lasting = false
	p.schemas.cache.Add(failed)
	if next, _ := p.wantedSchema(); version != "lost" || next != subscription.UnnamedVersion {
		t.Errorf("fetched %q, and then %q", version, next)
	}
}

func TestAJMSMessagesMissWaitsForNoOthers(t *testing.T) {
	var p partition
	p.filter.doubt(&candidate{delivery: &Delivery{message: sized{}}, presumed: registry.Presence})
	if version, pressing := p.wantedSchema(); version != registry.Presence || !pressing {
		t.Errorf("%q is wanted, and pressing is %v", version, pressing)
	}
}
