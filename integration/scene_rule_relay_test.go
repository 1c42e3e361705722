package integration

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/app/listen"
	filterdpb "github.com/pulsar-filter/pulsar-filter/proto"
)

// ruleRelay stands between the plugin and the daemon, and counts the rules whose selector has some text.
type ruleRelay struct {
	filterdpb.UnimplementedFilterServer
	daemon      filterdpb.FilterClient
	text        string
	added, held atomic.Int64
	// see, if set, may alter each request, or end its session.
	see atomic.Pointer[func(*filterdpb.Request) error]
}

// relayRules moves the daemon, and puts a relay at its address until the test ends.
func (s *scene) relayRules(text string) *ruleRelay {
	s.Helper()
	usual := cluster.DaemonAddress()
	moved, err := harness.FreeAddress()
	s.check(err)
	s.Cleanup(func() {
		s.check(cluster.RestartDaemon(context.Background(), harness.DaemonOptions{}))
		awaitFiltering(s.T)
	})
	s.check(cluster.RestartDaemon(s.ctx, harness.DaemonOptions{Address: moved}))
	connection, err := grpc.NewClient(moved, grpc.WithTransportCredentials(insecure.NewCredentials()))
	s.check(err)
	s.Cleanup(func() { s.check(connection.Close()) })
	listener, err := listen.On(usual, listen.Access{}, slog.New(slog.DiscardHandler))
	s.check(err)

	relay, server := &ruleRelay{daemon: filterdpb.NewFilterClient(connection), text: text}, grpc.NewServer()
	filterdpb.RegisterFilterServer(server, relay)
	go func() { _ = server.Serve(listener) }() // it returns when stopped
	s.Cleanup(server.Stop)
	awaitFiltering(s.T)
	return relay
}

func (r *ruleRelay) Session(plugin filterdpb.Filter_SessionServer) error {
	daemon, err := r.daemon.Session(plugin.Context())
	if err != nil {
		return err
	}
	go func() {
		for {
			if response, err := daemon.Recv(); err != nil || plugin.Send(response) != nil {
				return
			}
		}
	}()
	held := map[uint64]bool{}
	defer func() { r.held.Add(-int64(len(held))) }()
	for {
		request, err := plugin.Recv()
		if see := r.see.Load(); err == nil && see != nil {
			err = (*see)(request)
		}
		if err != nil {
			return errors.Join(err, daemon.CloseSend())
		}
		if rule := request.GetAddRule(); strings.Contains(rule.GetSettings()["jms.selector"], r.text) {
			held[rule.GetId()] = true
			r.added.Add(1)
			r.held.Add(1)
		} else if removal := request.GetRemoveRule(); removal != nil && held[removal.GetId()] {
			delete(held, removal.GetId())
			r.held.Add(-1)
		}
		if err := daemon.Send(request); err != nil {
			return err
		}
	}
}
