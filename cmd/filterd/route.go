package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/monitor"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

type routeOptions struct {
	route.Options
	check, dryRun       bool
	redrive             string
	last                int
	models              modelFlags
	monitoring          monitor.Options
	logFormat, logLevel string
}

func routeCommand() *cobra.Command {
	var o routeOptions
	command := &cobra.Command{
		Use:   "route FILE",
		Short: "Act on matches: drop, forward, annotate and alert",
		Long: `Run the routes of a YAML file. Each reads a topic, and drops, annotates, forwards and alerts by ordered rules.
A message is acknowledged only after its actions have succeeded, or it has become a dead letter.

SIGHUP reloads the file; after a fault the old routes go on. On SIGINT or SIGTERM it finishes what it has
taken, and exits 0. It exits 2 for a fault in the file, and 1 if the routes cannot start.

Each rule's condition is tried on the topic's schema and newest messages, as filterd sub create tries a selector.
A route that starts logs a warning for each likely mistake. A dry run shows them, and exits 2 for what sub create would refuse.`,
		Example: "  filterd route --check routes.yaml\n  filterd route --dry-run routes.yaml\n  filterd route routes.yaml --metrics-address 127.0.0.1:7652\n" +
			"  filterd route routes.yaml --redrive sensors",
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.BoolVar(&o.check, "check", false, "only check the file, which needs no cluster and no secret")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show what would happen to recent messages; send and acknowledge nothing")
	flags.StringVar(&o.redrive, "redrive", "", "send the dead letters of the route `NAME` through it again, and exit; 1 if some fail again")
	flags.IntVar(&o.last, "last", 20, "how many messages of each topic a dry run shows")
	flags.DurationVar(&o.Drain, "drain", 20*time.Second, "how long a route that stops or changes may take over what is under way")
	flags.BoolVar(&o.NoBrokerFilter, "no-broker-filter", false, "give the broker no selector, as where it runs another filter than filterd")
	flags.StringVar(&o.monitoring.Address, "metrics-address", "", "`HOST:PORT` for /metrics and /readyz, over plain HTTP; off if empty")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	o.models.addDirectory(command)
	command.MarkFlagsMutuallyExclusive("check", "dry-run", "redrive")
	return addClusterFlags(command)
}

func (o *routeOptions) run(command *cobra.Command, path string) (err error) {
	reloads := make(chan os.Signal, 1) // from the start, since it would otherwise end the process
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	switch {
	case !o.dryRun && (command.Flag("last").Changed || command.Flag("json").Changed && !command.Flag("redrive").Changed):
		return errors.New("--last and --json go with --dry-run, and --json with --redrive")
	case o.last < 1 || o.last > math.MaxInt32 || o.Drain < 0:
		return errors.New("--last needs a number from 1, and --drain a time from 0")
	}
	if o.Log, err = monitor.NewLog(command.ErrOrStderr(), o.logFormat, o.logLevel); err != nil {
		return err
	}
	settings, err := clusterSettings(command)
	if err != nil {
		return err
	}
	o.Cluster = route.Cluster{ServiceURL: settings.ServiceURL, AdminURL: settings.AdminURL, Credentials: settings.Credentials()}
	file, err := o.Cluster.Load(path)
	if err != nil {
		return showFaults(command, err)
	}
	if o.Models, err = o.models.open(o.Log); err != nil {
		return err
	}
	defer o.Models.Close()
	if o.check {
		return o.checkModels(ctx, command, file)
	}
	if o.dryRun {
		return o.rehearse(ctx, command, file)
	}
	if command.Flag("redrive").Changed {
		return o.sendDeadLettersAgain(ctx, command, file)
	}
	return o.serve(ctx, command, file, reloads)
}

// showFaults writes a file's faults as a compiler does, so that editors can follow them.
func showFaults(command *cobra.Command, err error) error {
	faults, inFile := errors.AsType[*yamlfile.Faults](err)
	if !inFile {
		return err
	}
	for line := range strings.SplitSeq(access.Redact(faults.Error()), "\n") {
		fmt.Fprintln(command.ErrOrStderr(), escaped(line))
	}
	return exitError{status: exitBadInput}
}

func (o *routeOptions) checkModels(ctx context.Context, command *cobra.Command, file *spec.File) (err error) {
	for _, each := range file.Routes {
		if o.Models != nil {
			err = errors.Join(err, route.CheckModels(ctx, each, o.Models, o.Log))
		}
	}
	for _, warning := range file.Warnings {
		fmt.Fprintln(command.ErrOrStderr(), escaped(warning))
	}
	return err
}

func (o *routeOptions) rehearse(ctx context.Context, command *cobra.Command, file *spec.File) error {
	service, err := route.New(o.Options)
	if err != nil {
		return err
	}
	defer service.Close()
	report, err := service.Rehearse(ctx, file, o.last)
	if err != nil {
		return clusterFailure(err)
	}
	if err := writeReport(command, report); err != nil {
		return err
	}
	for _, r := range report.Routes {
		for _, v := range r.Vetting {
			if printWarnings(command.ErrOrStderr(), "route "+r.Name+", "+v.Rule, v.Mistakes, v.Warnings, true); v.Refuses() {
				err = exitError{status: exitBadInput}
			}
		}
	}
	return err
}

func (o *routeOptions) sendDeadLettersAgain(ctx context.Context, command *cobra.Command, file *spec.File) error {
	var names []string
	for _, each := range file.Routes {
		names = append(names, each.Name)
	}
	at := slices.Index(names, o.redrive)
	if at < 0 {
		return fmt.Errorf("%s has no route %.60q, only %s", file.Path, o.redrive, strings.Join(names, ", "))
	}
	service, err := route.New(o.Options)
	if err != nil {
		return err
	}
	defer service.Close()
	report, err := service.Redrive(ctx, file.Routes[at])
	if err != nil {
		return clusterFailure(err)
	}
	if err = writeReport(command, report); err == nil && (report.FailedAgain > 0 || report.Unseen) {
		err = exitError{status: exitFailure}
	}
	return err
}

func (o *routeOptions) serve(ctx context.Context, command *cobra.Command, file *spec.File, reloads <-chan os.Signal) error {
	ready, where := func() {}, slog.Attr{}
	if o.monitoring.Address != "" {
		o.monitoring.Version = command.Root().Version
		server, err := monitor.Start(ctx, o.monitoring, o.Log)
		if err != nil {
			return fmt.Errorf("--metrics-address: %w", err)
		}
		defer server.Close()
		o.Metrics, ready, where = server.Registry, server.Ready, slog.String("metrics", server.Address.String())
	}
	service, err := route.New(o.Options)
	if err != nil {
		return err
	}
	if err := service.Apply(ctx, file); err != nil && ctx.Err() == nil {
		defer service.Close()
		if errors.As(err, new(*yamlfile.Faults)) {
			return showFaults(command, err)
		}
		return clusterFailure(err)
	}
	if ctx.Err() == nil {
		ready()
		o.Log.Info("routing", "routes", len(file.Routes), where)
	}
	for {
		select {
		case <-reloads:
			service.Reload(ctx, file.Path)
		case <-ctx.Done():
			service.Close()
			o.Log.Info("stopped")
			return nil
		}
	}
}
