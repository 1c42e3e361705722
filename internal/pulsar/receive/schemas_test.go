package receive

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
)

// sized has its size in the payload, under a schema, if it has a producer.
type sized struct {
	numbered
	producer string
}

func (m sized) ProducerName() string { return m.producer }
func (sized) SchemaVersion() []byte  { return make([]byte, 8) }
func (m sized) Payload() []byte      { return fmt.Appendf(nil, `{"size": %d}`, m.size) }
func (m sized) Properties() map[string]string {
	if m.producer != "" {
		return nil
	}
	return m.numbered.Properties()
}

func TestAMessageWaitsForItsSchema(t *testing.T) {
	var status atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/admin/v2/persistent/public/default/q/properties" {
			return
		}
		if r.URL.Path != "/admin/v2/schemas/public/default/q/schema/0" {
			t.Errorf("asked for %s", r.URL.Path)
		}
		w.WriteHeader(int(status.Load()))
		fmt.Fprint(w, `{"type": "JSON", "data": "{}"}`)
	}))
	defer server.Close()
	var delivered, dropped []int
	faults, source := 0, registry.Source{Topic: topic + "-partition-1", Admin: &admin.Client{URL: server.URL}}
	cache := registry.Cache{OnFault: func(error) { faults++ }}
	s := localFilter{fixed: true, schemas: cache.For, emit: func(d *Delivery, result outcome) {
		if serial := d.message.(sized).serial; result == deliver {
			delivered = append(delivered, serial)
		} else {
			dropped = append(dropped, serial)
		}
	}}
	s.rules = rulesOf(t, planOf(t, true, Options{Selector: "size > 5"}), settings{})
	add := func(serial, size int, producer string) {
		s.add(&Delivery{message: sized{numbered{serial: serial, size: size}, producer}}, time.Now())
	}
	fetch := func(code int) {
		status.Store(int64(code))
		if cache.Add(source.Fetch(t.Context(), cache.Wanted())) {
			s.judgeWaiting(time.Now())
		}
	}
	expect := func(step string, wantDelivered, wantDropped []int) {
		t.Helper()
		if s.release(); !slices.Equal(delivered, wantDelivered) || !slices.Equal(dropped, wantDropped) {
			t.Fatalf("%s: delivered %v and dropped %v", step, delivered, dropped)
		}
		delivered, dropped = nil, nil
	}

	if add(0, 9, ""); cache.Wanted() != "" {
		t.Error("a schema is wanted, though a property settles the selector")
	}
	add(1, 9, "a")
	add(2, 1, "a")
	add(3, 9, "")
	fetch(http.StatusServiceUnavailable)
	expect("while the fetch fails", []int{0}, nil)
	fetch(http.StatusOK)
	expect("with the schema", []int{1, 3}, []int{2})
	add(4, 1, "a")
	add(5, 1, "b")
	expect("a new producer may mean another schema", nil, []int{4})
	fetch(http.StatusForbidden)
	if expect("with no permission", []int{5}, nil); faults == 0 {
		t.Error("nothing warned of it")
	}

	for producer, away := range map[string]*bool{"c": &s.impatient, "d": &s.schemasAway} {
		add(6, 9, producer)
		add(7, 9, "")
		expect("in order while the admin API may yet answer", nil, nil)
		*away = true
		if expect("a match overtakes while it is away", []int{7}, nil); s.matches != 0 {
			t.Errorf("%d take up room", s.matches)
		}
		fetch(http.StatusOK)
		if expect("once it is back", []int{6}, nil); s.matches != 0 || s.bytes != 0 || s.schemasAway {
			t.Errorf("left over: %+v", s)
		}
		s.impatient = false
	}
}

func TestWithNoAdminTheClientChecksFieldsToo(t *testing.T) {
	p := planOf(t, false, Options{Named: true, ServerSide: true, Selector: "engine.temp > 4"}).consumerOptions(topic)
	if p.Properties[jms.KeyChecks] != "true" || p.Properties[jms.KeySchemas] != "false" {
		t.Errorf("the metadata is %v", p.Properties)
	}
}
