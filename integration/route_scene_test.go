package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/common/expfmt"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// routing is a running filterd route.
type routing struct {
	*harness.Program
	s    *scene
	file string
}

// newRouteScene has a short deadline, since a route that is stuck says nothing more.
func newRouteScene(t *testing.T) *scene {
	s := newScene(t)
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(s.ctx, 40*time.Second)
	t.Cleanup(cancel)
	return s
}

// routesFile writes a file, in which IN stands for the scene's topic.
func (s *scene) routesFile(text string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "routes.yaml")
	s.writeRoutes(path, text)
	return path
}

func (s *scene) writeRoutes(path, text string) {
	s.Helper()
	s.check(os.WriteFile(path, []byte(strings.ReplaceAll(text, "IN", s.topic)), 0o600))
}

func (s *scene) route(text string, flags ...string) *routing {
	s.Helper()
	r := &routing{s: s, file: s.routesFile(text)}
	var err error
	r.Program, err = harness.Launch(filepath.Dir(r.file), s.commandEnvironment(openClientConf()), filepath.Join(cluster.Root, "bin/filterd"),
		append([]string{"route", r.file, "--metrics-address", "127.0.0.1:0"}, flags...)...)
	s.check(err)
	s.Cleanup(func() {
		if r.Kill(); s.Failed() {
			s.Logf("the route logged:\n%.6000s", r.Log())
		}
	})
	r.logs("msg=routing", 1)
	return r
}

func (r *routing) logs(text string, times int) {
	r.s.Helper()
	r.s.check(r.Await(r.s.ctx, func() error {
		if strings.Count(r.Log(), text) < times {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	}))
}

// reload waits until the log has told the result once more.
func (r *routing) reload(text, result string) {
	r.s.Helper()
	before := strings.Count(r.Log(), result)
	r.s.writeRoutes(r.file, text)
	r.s.check(r.Signal(syscall.SIGHUP))
	r.logs(result, before+1)
}

const reloaded, notReloaded = "msg=reloaded", "not reloaded"

func (r *routing) stop() {
	r.s.Helper()
	r.s.check(r.Terminate(r.s.ctx))
}

var metricsAddress = regexp.MustCompile(`metrics=(\S+)`)

// metric sums the series of a name that have the label's value, or with none given, all of them.
func (r *routing) metric(name, value string) (sum int) {
	r.s.Helper()
	var parser expfmt.TextParser
	families, err := parser.TextToMetricFamilies(strings.NewReader(r.s.get("http://" + metricsAddress.FindStringSubmatch(r.Log())[1] + "/metrics")))
	r.s.check(err)
	for _, m := range families["filterd_route_"+name].GetMetric() {
		matches := value == ""
		for _, label := range m.GetLabel() {
			matches = matches || label.GetValue() == value
		}
		if matches {
			sum += int(m.GetCounter().GetValue() + m.GetGauge().GetValue())
		}
	}
	return sum
}

func (r *routing) awaitMetric(name, value string, least int) {
	r.s.Helper()
	r.s.until(func() error {
		if got := r.metric(name, value); got < least {
			return fmt.Errorf("%s of %q is %d, not %d", name, value, got, least)
		}
		return nil
	})
}

func (s *scene) get(address string) string {
	s.Helper()
	response, err := http.Get(address)
	s.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.check(err)
	return string(body)
}

// reader subscribes to the topic that has a suffix after the scene's.
func (s *scene) reader(suffix string) pulsar.Consumer {
	s.Helper()
	return s.on(s.topic + suffix).subscribe(pulsar.ConsumerOptions{})
}

func (s *scene) first(consumer pulsar.Consumer) pulsar.Message {
	s.Helper()
	message, err := consumer.Receive(s.ctx)
	s.check(err)
	return message
}

// server skips the test if the program is missing, unless all tests are required to run.
func (s *scene) server(p *harness.Program, err error) *harness.Program {
	s.Helper()
	if (errors.Is(err, harness.ErrNoProgram) || errors.Is(err, harness.ErrUnavailable)) && os.Getenv("FILTERD_REQUIRE_BROKER") == "" {
		s.Skip(err)
	}
	s.check(err)
	s.Cleanup(p.Kill)
	return p
}

// arrivals checks that the numbered messages of each key first arrive in order.
type arrivals struct {
	mutex    sync.Mutex
	seen     map[int]bool
	last     map[string]int
	repeats  int
	disorder error
}

func newArrivals() *arrivals { return &arrivals{seen: map[int]bool{}, last: map[string]int{}} }

func (a *arrivals) note(key string, payload []byte) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	switch number, err := strconv.Atoi(string(payload)); {
	case err != nil:
		a.disorder = err
	case a.seen[number]:
		a.repeats++
	case number < a.last[key]:
		a.disorder = fmt.Errorf("%d of the key %s came after %d", number, key, a.last[key])
		fallthrough
	default:
		a.seen[number], a.last[key] = true, number
	}
}

// await returns how many came again.
func (a *arrivals) await(s *scene, count int) (repeats int) {
	s.Helper()
	var disorder error
	s.until(func() error {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		if repeats, disorder = a.repeats, a.disorder; len(a.seen) < count {
			return fmt.Errorf("%d of %d messages have arrived", len(a.seen), count)
		}
		return nil
	})
	s.check(disorder)
	return repeats
}

func (s *scene) arrivalsOn(suffix string) *arrivals {
	a, consumer := newArrivals(), s.reader(suffix)
	go func() {
		for {
			m, err := consumer.Receive(s.ctx)
			if err != nil {
				return
			}
			a.note(m.Key(), m.Payload())
		}
	}()
	return a
}

// endpoint serves HTTP, and answers with the status that the handler gives.
func (s *scene) endpoint(handle func(r *http.Request, body []byte) int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			w.WriteHeader(handle(r, body))
		}
	}))
	s.Cleanup(server.Close)
	return server.URL
}

// keyed makes messages with so many keys, in turn.
func keyed(count, keys int) (messages []props) {
	for n := range count {
		messages = append(messages, props{"key": fmt.Sprint("k", n%keys), "n": strconv.Itoa(n)})
	}
	return messages
}

// lateProxy hangs up on each caller until it is opened, and then connects them to an address.
func (s *scene) lateProxy(to string) (address string, open func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.Cleanup(func() { listener.Close() })
	var isOpen atomic.Bool
	join := func(caller net.Conn) {
		defer caller.Close()
		if !isOpen.Load() {
			return
		}
		if called, err := net.Dial("tcp", to); err == nil {
			defer called.Close()
			go func() { _, _ = io.Copy(caller, called) }()
			_, _ = io.Copy(called, caller)
		}
	}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go join(caller)
		}
	}()
	return listener.Addr().String(), func() { isOpen.Store(true) }
}
