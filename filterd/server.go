// Package filterd is the daemon: a gRPC server that judges a broker's entries.
// It keeps nothing that outlives a stream, so it can be restarted at any time.
package filterd

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

const (
	// maxRequestSize is above gRPC's 4 MiB, which one Pulsar entry can pass.
	maxRequestSize = 64 << 20
	// flowWindow lets a few bulk requests travel at once. Fixing it also stops
	// gRPC from pinging after every message to estimate one.
	flowWindow = 4 << 20
	// readBufferSize takes many frames in one system call.
	readBufferSize = 256 << 10
	// stopGrace bounds the wait for a peer that does not read its last answers.
	stopGrace = 5 * time.Second
)

// Options configures [Serve]. The zero value is valid.
type Options struct {
	Logger *slog.Logger // if nil, slog's default
}

type service struct {
	pb.UnimplementedFilterServer
	log      *slog.Logger
	stopping <-chan struct{}
}

// Serve answers on the listener, with gRPC health and reflection, until ctx ends.
// It then finishes the requests that it has begun, closes the listener and returns nil.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &service{log: options.Logger, stopping: ctx.Done()}
	if s.log == nil {
		s.log = slog.Default()
	}
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(newCodec()),
		experimental.BufferPool(new(framePool)),
		grpc.ReadBufferSize(readBufferSize),
		grpc.MaxRecvMsgSize(maxRequestSize),
		grpc.StaticStreamWindowSize(flowWindow),
		grpc.StaticConnWindowSize(flowWindow),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	)
	pb.RegisterFilterServer(server, s)
	healthServer := health.NewServer()
	healthServer.SetServingStatus(pb.Filter_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, healthServer)
	reflection.Register(server)

	served := make(chan error, 1)
	go func() {
		served <- server.Serve(listener)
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
