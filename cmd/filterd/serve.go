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
	var insecure bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon that the broker plugin asks. Give the broker the same address as filterdAddress.
On SIGINT or SIGTERM it finishes the requests that it has begun, and exits 0.`,
		Example: "  filterd serve --listen unix:///run/filterd/filterd.sock\n  filterd serve --listen 127.0.0.1:7650",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			listener, err := listen.On(address, insecure)
			if err != nil {
				return err
			}
			log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
			log.Info("serving", "network", listener.Addr().Network(), "address", listener.Addr())
			if err := filterd.Serve(ctx, listener, filterd.Options{Logger: log}); err != nil {
				return exitError{exitFailure, err}
			}
			log.Info("stopped")
			return nil
		},
	}
	command.Flags().StringVar(&address, "listen", "unix:///run/filterd/filterd.sock", "unix://PATH, or HOST:PORT for TCP")
	command.Flags().BoolVar(&insecure, "insecure", false, "allow plain TCP beyond loopback, where anyone who can connect can use the daemon")
	return command
}
