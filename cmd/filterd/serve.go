package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/filterd"
	"github.com/pulsar-filter/pulsar-filter/internal/listen"
)

func serveCommand() *cobra.Command {
	var address string
	var access listen.Access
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
			log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
			listener, err := listen.On(address, access, log)
			if err != nil {
				return err
			}
			log.Info("serving", "network", listener.Addr().Network(), "address", listener.Addr(), "tls", access.TLS.Cert != "")
			if err := filterd.Serve(ctx, listener, filterd.Options{Logger: log, SpareThread: true}); err != nil {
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
	addBundledFlag(command)
	return command
}
