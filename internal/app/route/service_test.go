package route

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
)

// numbered is a message of a made-up topic, and its delivery.
type numbered struct {
	received
	number  int
	payload []byte
	world   *world
}

type received interface{ pulsar.Message }

type shown struct{ *numbered }

func (n *numbered) Topic() string                                   { return "persistent://public/default/in" }
func (n *numbered) Key() string                                     { return strconv.Itoa(n.number % 7) }
func (n *numbered) OrderingKey() string                             { return "" }
func (n *numbered) ProducerName() string                            { return "p" }
func (n *numbered) Properties() map[string]string                   { return nil }
func (n *numbered) Payload() []byte                                 { return n.payload }
func (n *numbered) IsNullValue() bool                               { return false }
func (n *numbered) SchemaVersion() []byte                           { return nil }
func (n *numbered) EventTime() time.Time                            { return time.Time{} }
func (n *numbered) PublishTime() time.Time                          { return time.Time{} }
func (n *numbered) GetEncryptionContext() *pulsar.EncryptionContext { return nil }
func (n *numbered) ID() pulsar.MessageID {
	if size := n.world.batchSize; size > 0 {
		return pulsar.NewMessageID(1, int64(n.number/size), int32(n.number%size), -1)
	}
	return pulsar.NewMessageID(1, int64(n.number), -1, -1)
}

func (s shown) Message() pulsar.Message { return s.numbered }
func (s shown) EndsEntry() bool         { return true }
func (s shown) Release() int            { return s.world.sharedBytes }
func (s shown) Drop()                   { s.world.note("acknowledged", s.number) }

// world stands for the source and all targets, and keeps what happens in order.
type world struct {
	total                  int
	payload                []byte
	batchSize, sharedBytes int
	taken                  atomic.Int64
	fail                   func(to string) error

	mutex  sync.Mutex
	events []event
}

type event struct {
	what   string
	number int
}

func (w *world) note(what string, number int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.events = append(w.events, event{what, number})
}

func (w *world) Close() {}

func (w *world) Next(ctx context.Context, group []delivery) ([]delivery, error) {
	if int(w.taken.Load()) == w.total || ctx.Err() != nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return append(group, shown{&numbered{number: int(w.taken.Add(1)) - 1, payload: w.payload, world: w}}), nil
}

type fakeSender struct {
	world *world
	name  string
}

func (fakeSender) Close() {}

func (f fakeSender) Send(_ context.Context, parcels []*target.Parcel) (int, error) {
	for i, p := range parcels {
		to := f.name
		if _, isLetter := p.Properties[propertyReason]; isLetter {
			to = "dead"
		}
		if err := f.world.fail(to); err != nil {
			return i, err
		}
		if to == "dead" {
			to += " " + p.Properties[propertyTarget]
		}
		f.world.note(to, int(p.Message.ID().EntryID()))
	}
	return len(parcels), nil
}

func (w *world) serve(t *testing.T, attempts int) *Service {
	web := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path[len(r.URL.Path)-len("/schema"):] == "/schema" {
			answer.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(web.Close)
	s, err := New(Options{Cluster: Cluster{ServiceURL: web.URL, AdminURL: web.URL}, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	s.connect = func(context.Context, sourceOptions) (source, error) { return w, nil }
	s.open = func(to *spec.Target, _ target.Options) (target.Sender, error) {
		return fakeSender{w, to.Name}, nil
	}
	if err := s.Apply(t.Context(), fileOf(t, fmt.Sprintf(`{targets: {hook: {http: %q}},
		routes: {name: r, from: in, retry: {attempts: %d, first: 1ms, longest: 1ms}, rules: {forward: [out, {to: hook}]}}}`, web.URL, attempts))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func until(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not happen")
		}
	}
}

func (w *world) history() []event {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.events)
}

func TestFailuresChangeNeitherTheOrderNorWhenAMessageIsAcknowledged(t *testing.T) {
	var mutex sync.Mutex
	random := rand.New(rand.NewPCG(3, 4))
	w := &world{total: 1500, fail: func(string) error {
		mutex.Lock()
		defer mutex.Unlock()
		return [40]error{errors.New("failed"), errors.New("failed"), target.ErrRefused, target.ErrUnreachable}[random.IntN(40)]
	}}
	w.serve(t, 3)
	until(t, func() bool { return len(w.history()) >= 3*w.total })
	ended, last, kinds := map[int]int{}, map[string]int{}, map[string]bool{}
	for _, e := range w.history() {
		kinds[e.what] = true
		if e.what == "acknowledged" {
			if ended[e.number] != 2 {
				t.Fatalf("%d was acknowledged after %d of its 2 actions", e.number, ended[e.number])
			}
			continue
		}
		lane := fmt.Sprint(e.what[len(e.what)-len("hook"):], e.number%7) // with its dead letters
		if before, had := last[lane]; had && before >= e.number {
			t.Fatalf("%v came after %d", e, before)
		}
		last[lane] = e.number
		ended[e.number]++
	}
	if len(kinds) != 5 {
		t.Errorf("only these happened: %v", kinds)
	}
}

func TestWhatIsUnderWayIsBoundedByItsBytes(t *testing.T) {
	const fit = maxPendingBytes >> 20
	for name, c := range map[string]struct {
		world *world
		taken int64
	}{
		"large messages":          {&world{payload: make([]byte, 1<<20)}, fit + 1},
		"each batch counted once": {&world{batchSize: 3, sharedBytes: 1 << 20}, 3*(fit-1) + 2},
	} {
		t.Run(name, func(t *testing.T) {
			var failures atomic.Int64
			var isUp atomic.Bool
			w := c.world
			w.total, w.fail = 1000, func(to string) error {
				if to == "local" || isUp.Load() {
					return nil
				}
				failures.Add(1)
				return target.ErrUnreachable
			}
			w.serve(t, 2)
			until(t, func() bool { return w.taken.Load() >= c.taken })
			since := failures.Load()
			until(t, func() bool { return failures.Load() > since+100 })
			if w.taken.Load() != c.taken || slices.ContainsFunc(w.history(), func(e event) bool { return e.what != "local" }) {
				t.Errorf("%d were taken, and this happened: %v", w.taken.Load(), w.history())
			}
			isUp.Store(true)
			until(t, func() bool { return len(w.history()) == 3*w.total })
		})
	}
}

func TestNoSelectorOfARefusedFileReachesTheBroker(t *testing.T) {
	var log strings.Builder
	w, selectors := new(world), make(chan string, 100)
	s := w.serve(t, 1)
	s.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	s.connect = func(_ context.Context, o sourceOptions) (source, error) {
		if o.subscription == "taken" {
			return nil, errors.New("busy")
		}
		if o.selector != "" {
			selectors <- o.selector
		}
		return w, nil
	}
	const file = `routes: [{name: r, from: in, rules: {when: n > 7, forward: out}}, {name: new, from: in, rules: {when: n > 8, forward: out}},
		{name: %s, from: in, rules: {forward: out}}]`
	if err := s.Apply(t.Context(), fileOf(t, fmt.Sprintf(file, "taken"))); err == nil || len(selectors) > 0 {
		t.Errorf("the broker got %d selectors: %v", len(selectors), err)
	}
	if !strings.Contains(log.String(), "subscription=new") || strings.Contains(log.String(), "subscription=r") {
		t.Errorf("the log has %s", &log)
	}
	if err := s.Apply(t.Context(), fileOf(t, fmt.Sprintf(file, "free"))); err != nil || len(selectors) != 2 {
		t.Errorf("the broker got %d selectors: %v", len(selectors), err)
	}
}
