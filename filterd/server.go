// Package filterd is the daemon: a gRPC server that judges a broker's entries.
// It keeps nothing that outlives a stream but trained models, so it can be restarted at any time.
package filterd

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

const (
	// flowWindow lets a few bulk requests travel at once. Fixing it also stops
	// gRPC from pinging after every message to estimate one.
	flowWindow = 4 << 20
	// readBufferSize takes many frames in one system call.
	readBufferSize = 256 << 10
	// handshakeTimeout frees the place of a connection that says nothing.
	handshakeTimeout = 10 * time.Second
	// pingAfter is the silence after which a peer is checked, so that a dead one's rules are freed.
	pingAfter = time.Minute
	// stopGrace bounds the wait for a peer that does not read its last answers.
	stopGrace = 5 * time.Second
)

// Options configures [Serve]. The zero value is valid.
type Options struct {
	Logger *slog.Logger // if nil, slog's default
	// SpareThread lets Serve raise GOMAXPROCS by one, from when two tenants first have work at once
	// until it returns. Without it, a tenant that keeps every thread busy adds tens of
	// milliseconds to the others' round trips, since Go then polls the network only each 10 ms.
	SpareThread bool
	// Metrics, if set, has the daemon's metrics until Serve returns.
	Metrics prometheus.Registerer
	// Models are those that selectors may name. If nil, every call of one, model_exists too, is undecided for now.
	Models *subscription.Models
}

// service is what all streams share.
type service struct {
	log      *slog.Logger
	limits   limits
	metrics  *metrics
	models   *subscription.Models
	stopping <-chan struct{}
	// judgeEntry is [subscription.Judge.Entry], unless a test needs one that sticks or panics.
	judgeEntry func(*subscription.Judge, *subscription.RuleSet, subscription.Entry) *subscription.Answer

	// judges may hold large buffers, so one is taken only with a job. The collector empties the pool.
	judges sync.Pool

	faults               faultLog
	memories             sharedMemories
	scheduler            *scheduler
	ruleQuota, callQuota *quota
	schemaQuota          *quota
	backlogQuota         *quota
	backlogSchemaQuota   *quota
	earlierSchemas       *earlierSchemas
	streams, calls       atomic.Int64
	totalInFlight        atomic.Int64
}

func newService(log *slog.Logger, l limits) *service {
	s := &service{
		log: log, limits: l, judgeEntry: (*subscription.Judge).Entry,
		judges:             sync.Pool{New: func() any { return new(subscription.Judge) }},
		scheduler:          newScheduler(l.cores),
		ruleQuota:          newQuota("rules", l.tenantRules, l.totalRules),
		backlogQuota:       newQuota("rules of backlogs", l.tenantRules, l.totalRules),
		schemaQuota:        newQuota("schemas", l.tenantSchemas, l.totalSchemas),
		backlogSchemaQuota: newQuota("schemas of backlogs", l.tenantSchemas, l.totalSchemas),
		callQuota:          newQuota("calls at once", usage{count: l.tenantCalls}, usage{count: l.totalCalls}),
	}
	s.metrics = newMetrics(s)
	s.earlierSchemas = &earlierSchemas{
		quota: newQuota("earlier schemas", l.tenantSchemas, l.totalSchemas), refused: s.metrics.schemaLimit.Inc, held: map[earlierKey]*earlierSchema{},
	}
	s.faults.log, s.faults.count = log, s.metrics.panic
	return s
}

// Serve answers on the listener, with gRPC health and reflection, until ctx ends.
// It then finishes the requests that it has begun, closes the listener and returns nil.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := newService(cmp.Or(options.Logger, slog.Default()), defaultLimits())
	s.models = options.Models
	if options.Metrics != nil {
		if err := options.Metrics.Register(s.metrics); err != nil {
			return errors.Join(err, listener.Close())
		}
		defer options.Metrics.Unregister(s.metrics)
	}
	if options.SpareThread { // not from the start, since it costs a lone tenant a few percent
		s.scheduler.onSharing = sync.OnceFunc(func() { runtime.GOMAXPROCS(s.limits.cores + 1) })
		defer runtime.GOMAXPROCS(s.limits.cores)
	}
	return s.serve(ctx, listener)
}

func (s *service) serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.stopping = ctx.Done()
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(newCodec()),
		experimental.BufferPool(new(framePool)),
		grpc.ReadBufferSize(readBufferSize),
		grpc.MaxRecvMsgSize(maxRequestSize),
		grpc.MaxHeaderListSize(maxHeaderSize),
		// A client queues streams past this in silence, so it is above the limits that give a reason.
		grpc.MaxConcurrentStreams(uint32(2*(s.limits.streams+s.limits.totalCalls))),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter}),
		grpc.StaticStreamWindowSize(flowWindow),
		grpc.StaticConnWindowSize(flowWindow),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: pb.Filter_ServiceDesc.ServiceName,
		Metadata:    pb.Filter_ServiceDesc.Metadata,
		Streams: []grpc.StreamDesc{
			{StreamName: "Session", Handler: s.session, ClientStreams: true, ServerStreams: true},
			{StreamName: "Decide", Handler: s.decide},
		},
	}, nil)
	healthServer := health.NewServer()
	healthServer.SetServingStatus(pb.Filter_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, healthServer)
	reflection.Register(server)

	served := make(chan error, 1)
	go func() {
		served <- server.Serve(&boundedListener{
			Listener: listener, limit: s.limits.connections, refusals: sparseLog{log: s.log}, refused: s.metrics.connectionLimit,
		})
		cancel()
	}()
	<-ctx.Done()
	healthServer.Shutdown()
	impatience := time.AfterFunc(stopGrace, server.Stop)
	defer impatience.Stop()
	server.GracefulStop()
	if err := <-served; !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}
