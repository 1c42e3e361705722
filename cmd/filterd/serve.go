package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/filterd"
	"github.com/pulsar-filter/pulsar-filter/internal/app/listen"
	"github.com/pulsar-filter/pulsar-filter/internal/app/monitor"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// announcingListener tells when the daemon first waits for a connection, by when all of it is set up.
type announcingListener struct {
	net.Listener
	announce func()
}

func (l announcingListener) Accept() (net.Conn, error) {
	l.announce()
	return l.Listener.Accept()
}

func serveCommand() *cobra.Command {
	var address, logFormat, logLevel string
	var monitoring monitor.Options
	var access listen.Access
	var modelSource modelFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon that the broker plugin asks. Give the broker the same address as filterdAddress.
On SIGINT or SIGTERM it finishes the requests that it has begun, and exits 0.`,
		Example: "  filterd serve --listen unix:///run/filterd/filterd.sock\n  filterd serve --listen 127.0.0.1:7650\n" +
			"  filterd serve --listen 0.0.0.0:7650 --tls-cert daemon.pem --tls-key daemon.key --tls-client-ca brokers.pem",
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			log, err := monitor.NewLog(command.ErrOrStderr(), logFormat, logLevel)
			if err != nil {
				return err
			}
			if monitoring.Pprof && monitoring.Address == "" {
				return errors.New("--pprof needs --metrics-address")
			}
			models, err := modelSource.open(log)
			if err != nil && command.Flag("bundled").Changed { // an exit would stop the subscriptions that need none
				log.Error("selectors that name a model wait until their directory can be read", "error", err)
				models = subscription.OpenModelsLater(modelSource.dir, log)
			} else if err != nil {
				return err
			}
			defer models.Close()
			listener, err := listen.On(address, access, log)
			if err != nil {
				return err
			}
			options := filterd.Options{Logger: log, SpareThread: true, Models: models}
			where := []any{"network", listener.Addr().Network(), "address", listener.Addr().String(), "tls", access.TLS.Cert != ""}
			ready := func() {}
			if monitoring.Address != "" {
				monitoring.Version = command.Root().Version
				server, err := monitor.Start(ctx, monitoring, log)
				switch {
				case err == nil:
					defer server.Close()
					options.Metrics, ready, where = server.Registry, server.Ready, append(where, "metrics", server.Address.String())
				case command.Flag("bundled").Changed: // an exit would stop the broker's filtered delivery
					log.Error("serving without metrics", "error", err)
				default:
					return errors.Join(fmt.Errorf("--metrics-address: %w", err), listener.Close())
				}
			}
			announce := sync.OnceFunc(func() {
				ready()
				log.Info("serving", where...)
			})
			if err := filterd.Serve(ctx, announcingListener{listener, announce}, options); err != nil {
				return exitError{exitFailure, err}
			}
			log.Info("stopped")
			return nil
		},
	}
	command.Flags().StringVar(&address, "listen", "unix:///run/filterd/filterd.sock", "unix://PATH, or HOST:PORT for TCP")
	command.Flags().StringVar(&access.TLS.Cert, "tls-cert", "", "PEM `FILE` with the daemon's certificate chain, for TCP; read again when it changes")
	command.Flags().StringVar(&access.TLS.Key, "tls-key", "", "PEM `FILE` with that certificate's private key")
	command.Flags().StringVar(&access.TLS.ClientCA, "tls-client-ca", "", "PEM `FILE` with the authorities, one of which must have signed each client's certificate")
	command.Flags().BoolVar(&access.Insecure, "insecure", false, "allow plain TCP beyond loopback, where anyone who can connect can use the daemon")
	command.Flags().StringVar(&monitoring.Address, "metrics-address", "", "`HOST:PORT` for /metrics and /readyz, over plain HTTP; off if empty")
	command.Flags().BoolVar(&monitoring.Pprof, "pprof", false, "also serve Go's profiles there, under /debug/pprof/")
	command.Flags().StringVar(&logFormat, "log-format", "text", "text or json")
	command.Flags().StringVar(&logLevel, "log-level", "info", "debug, info, warn or error")
	command.Flags().Var(&access.SocketMode, "socket-mode", "who may connect to a Unix socket: 0600 the daemon's user, 0660 its group too, 0666 anyone")
	modelSource.addDirectory(command)
	addBundledFlag(command)
	return command
}
