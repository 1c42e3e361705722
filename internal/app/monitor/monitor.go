// Package monitor is how operators watch the daemon: its log, and an HTTP server
// with its metrics, its readiness and, on request, Go's profiles.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 5 * time.Minute // longer than scrapes are apart
	maxScrapes    = 8
)

// Options configures [Start].
type Options struct {
	Address string // HOST:PORT
	Pprof   bool
	Version string
}

// Server serves /metrics and /readyz, and /debug/pprof/ if it was asked to.
type Server struct {
	Registry *prometheus.Registry
	Address  net.Addr

	http  *http.Server
	ready *atomic.Bool
}

// Start serves until [Server.Close]. The daemon counts as ready from [Server.Ready] until serving ends.
func Start(serving context.Context, options Options, log *slog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "filterd_daemon_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": options.Version},
		}, func() float64 { return 1 }),
	)
	faults := slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	ready := new(atomic.Bool)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: faults, MaxRequestsInFlight: maxScrapes}))
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if serving.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		if !ready.Load() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	if options.Pprof {
		routes.HandleFunc("/debug/pprof/", pprof.Index)
		routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
		routes.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, ErrorLog: faults}
	go func() {
		// Filtering matters more than its metrics, so it goes on.
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "error", err)
		}
	}()
	return &Server{registry, listener.Addr(), server, ready}, nil
}

// Ready says that the daemon has begun to accept connections.
func (s *Server) Ready() { s.ready.Store(true) }

// Close ends the server and its connections.
func (s *Server) Close() error { return s.http.Close() }
