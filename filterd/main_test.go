package filterd

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const orders = "persistent://public/default/orders"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var discard = slog.New(slog.DiscardHandler)

func start(t testing.TB, network string) (connection *grpc.ClientConn, stop func()) {
	return startOn(t, network, func(ctx context.Context, listener net.Listener) error {
		return Serve(ctx, listener, Options{Logger: discard})
	})
}

// startService has two cores, whatever the machine has. It serves in memory, so it can run under synctest.
func startService(t testing.TB, changes ...func(*limits)) (*service, *grpc.ClientConn) {
	l := defaultLimits()
	l.cores = 2
	for _, change := range changes {
		change(&l)
	}
	s := newService(discard, l)
	connection, _ := startOn(t, "memory", s.serve)
	return s, connection
}

func startOn(t testing.TB, network string, serve func(context.Context, net.Listener) error) (connection *grpc.ClientConn, stop func()) {
	var listener net.Listener
	switch network {
	case "memory":
		listener = bufconn.Listen(1 << 20)
	case "unix":
		listener = must(net.Listen(network, filepath.Join(t.TempDir(), "s")))
	default:
		listener = must(net.Listen(network, "127.0.0.1:0"))
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Errorf("Serve returned %v", err)
		}
	})
	t.Cleanup(stop)
	return dial(t, listener), stop
}

// dial has the hook's limit on responses, and its flow window.
func dial(t testing.TB, listener net.Listener) *grpc.ClientConn {
	connection := must(grpc.NewClient("passthrough:///daemon",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)),
		grpc.WithStaticStreamWindowSize(flowWindow), grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			if memory, ok := listener.(*bufconn.Listener); ok {
				return memory.DialContext(ctx)
			}
			return net.Dial(listener.Addr().Network(), listener.Addr().String())
		})))
	t.Cleanup(func() { connection.Close() })
	return connection
}

type hook struct{ pb.Filter_SessionClient }

func connect(t testing.TB, connection *grpc.ClientConn, brokerSettings map[string]string) (hook, *pb.Welcome) {
	h := hook{must(pb.NewFilterClient(connection).Session(t.Context()))}
	return h, h.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{BrokerSettings: brokerSettings}}}).GetWelcome()
}

func (h hook) call(request *pb.Request) *pb.Response {
	must(0, h.Send(request))
	return must(h.Recv())
}

func selecting(source string) map[string]string {
	return map[string]string{"jms.filtering": "true", "jms.selector": source, "filterd.checks": "true"}
}

func addRule(id uint64, role pb.Role, source string) *pb.Request {
	return &pb.Request{Kind: &pb.Request_AddRule{AddRule: &pb.AddRule{Id: id, Topic: orders, Role: role, Settings: selecting(source)}}}
}

func judge(offer *pb.Offer, entries ...[]byte) *pb.Request {
	request := &pb.Judge{Id: 77, Topic: orders, Offer: offer}
	for i, data := range entries {
		request.Entries = append(request.Entries, &pb.Entry{Data: data, Position: &pb.Position{LedgerId: 3, EntryId: int64(i)}})
	}
	return &pb.Request{Kind: &pb.Request_Judge{Judge: request}}
}

var (
	eu = entrytest.With("region", "eu", "qty", "5")
	us = entrytest.With("region", "us", "qty", "5", "JMSExpiration", "5000")
)

func expectEqual(t *testing.T, got, want proto.Message) {
	t.Helper()
	if !proto.Equal(got, want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func open(t testing.TB, connection *grpc.ClientConn) hook {
	h, _ := connect(t, connection, nil)
	return h
}

func (h hook) send(requests ...*pb.Request) {
	for _, request := range requests {
		must(0, h.Send(request))
	}
}

func (h hook) answer(request *pb.Request) *pb.Answer {
	return h.call(request).GetJudgement().GetAnswers()[0]
}

// addRules adds subscriptions' rules with the ids 1 to count.
func (h hook) addRules(t testing.TB, count int, source string) {
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() {
		for id := range count {
			h.send(subscribe(uint64(id+1), source))
		}
	})
	for range count {
		if refusal := must(h.Recv()).GetRuleStatus().GetError(); refusal != "" {
			t.Error(refusal)
		}
	}
}

func subscribe(id uint64, source string) *pb.Request {
	return addRule(id, pb.Role_ROLE_SUBSCRIPTION, source)
}

func removeRule(id uint64) *pb.Request {
	return &pb.Request{Kind: &pb.Request_RemoveRule{RemoveRule: &pb.RemoveRule{Id: id}}}
}

func topicOf(tenant string) string { return "persistent://" + tenant + "/default/orders" }

// on moves an AddRule or a Judge request to another topic.
func on(topic string, request *pb.Request) *pb.Request {
	if rule := request.GetAddRule(); rule != nil {
		rule.Topic = topic
	} else {
		request.GetJudge().Topic = topic
	}
	return request
}

func largestBatch() []byte {
	return entrytest.Batch(entrytest.LZ4, slices.Repeat([]entrytest.Message{eu}, batch.MaxMembers)...)
}

func expectStatus(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(status.Convert(err).Message(), text) {
		t.Errorf("got %v, want %v with %q", err, code, text)
	}
}

// gate stands for a message that takes for ever and never yields.
type gate struct {
	stuck atomic.Int64
	open  func()
}

// sticky is too large to be judged on the goroutine that reads.
var sticky = entrytest.Single(entrytest.Message{Properties: eu.Properties, Payload: make([]byte, smallRequest)})

// newGate makes each entry that starts as sticky does wait until the gate opens or the test ends.
func newGate(t *testing.T, s *service) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) })}
	t.Cleanup(g.open)
	s.judgeEntry = func(j *subscription.Judge, rules *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
		if bytes.HasPrefix(entry.Data, sticky) {
			g.stuck.Add(1)
			<-opened
		}
		return j.Entry(rules, entry)
	}
	return g
}

// liveBytes counts the heap and the stacks, without what pools hold.
func liveBytes() int {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

// allocatedBy counts garbage too.
func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
