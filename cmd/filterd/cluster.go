package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pulsar-filter/pulsar-filter/internal/app/clientconf"
	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// completionDeadline is how long a shell may seem stuck.
const completionDeadline = 2 * time.Second

var connectionFlags = []struct {
	name, key string
	isSwitch  bool
	usage     string
}{
	{"admin-url", clientconf.AdminURL, false, "the broker's web `URL` (default " + clientconf.DefaultAdminURL + "); also --admin-service-url"},
	{"url", clientconf.ServiceURL, false, "the broker's pulsar:// or pulsar+ssl:// `URL` (default: looked up at the web address)"},
	{"token", clientconf.Token, false, "a `JWT`; other users of this machine can see it, so prefer --token-file"},
	{"token-file", clientconf.TokenFile, false, "`FILE` with a JWT"},
	{"auth-plugin", clientconf.AuthPlugin, false, "the Java `CLASS` for token, OAuth 2 or TLS authentication"},
	{"auth-params", clientconf.AuthParams, false, "its `PARAMS`: token:JWT, file:PATH, JSON with issuerUrl, audience and privateKey, or tlsCertFile:PATH,tlsKeyFile:PATH"},
	{"tls-trust-cert-path", clientconf.TrustCerts, false, "PEM `FILE` with the authorities to trust"},
	{"tls-cert-file", clientconf.CertFile, false, "PEM `FILE` with this client's certificate"},
	{"tls-key-file", clientconf.KeyFile, false, "PEM `FILE` with that certificate's key"},
	{"tls-allow-insecure", clientconf.AllowInsecure, true, "accept any certificate from the broker"},
	{"tls-enable-hostname-verification", clientconf.VerifyHostname, true, "check the host name in the broker's certificate (default true)"},
}

func addConnectionFlags(flags *pflag.FlagSet) {
	for _, flag := range connectionFlags {
		if flag.isSwitch {
			flags.Bool(flag.name, false, flag.usage)
		} else {
			flags.String(flag.name, "", flag.usage)
		}
	}
}

func addJSONFlag(flags *pflag.FlagSet) { flags.Bool("json", false, "write the result as JSON") }

// addClusterFlags gives a command, and those under it, the flags of all that talk to a cluster.
func addClusterFlags(command *cobra.Command) *cobra.Command {
	addJSONFlag(command.PersistentFlags())
	addConnectionFlags(command.PersistentFlags())
	return command
}

// allowClusterFlagsFirst lets them stand before the command's name, as pulsar-admin has them.
// Every command takes those of the connection, so that one alias serves all, and shows them only if it uses them.
func allowClusterFlagsFirst(root *cobra.Command) {
	addJSONFlag(root.Flags())
	addConnectionFlags(root.PersistentFlags())
	for _, flags := range []*pflag.FlagSet{root.Flags(), root.PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	}
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "admin-service-url" {
			name = "admin-url"
		}
		return pflag.NormalizedName(name)
	})
}

func clusterSettings(command *cobra.Command) (clientconf.Settings, error) {
	values := clientconf.Values{}
	for _, each := range connectionFlags {
		if flag := command.Flag(each.name); flag.Changed {
			// An unset shell variable must not send a command to the default cluster.
			if values[each.key] = flag.Value.String(); values[each.key] == "" && each.key == clientconf.AdminURL {
				return clientconf.Settings{}, errors.New("--admin-url is empty")
			}
		}
	}
	return clientconf.Resolve(values, os.Getenv)
}

func connect(command *cobra.Command) (*operator.Cluster, error) {
	settings, err := clusterSettings(command)
	if err != nil {
		return nil, err
	}
	return operator.Connect(settings)
}

// withCluster does a command's work until it is interrupted. It exits 1 if the cluster fails.
func withCluster(command *cobra.Command, work func(context.Context, *operator.Cluster) error) error {
	cluster, err := connect(command)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err = work(ctx, cluster); err == nil || operator.IsBadInput(err) || errors.As(err, new(exitError)) {
		return err
	}
	return clusterFailure(err)
}

// onCluster also writes a report, and exits 1 if isGood says no.
func onCluster[R operator.Report](command *cobra.Command, work func(context.Context, *operator.Cluster) (R, error), isGood func(R) bool) error {
	return withCluster(command, func(ctx context.Context, cluster *operator.Cluster) error {
		report, err := work(ctx, cluster)
		if err != nil {
			return err
		}
		if err := writeReport(command, report); err != nil || isGood != nil && !isGood(report) {
			return exitError{exitFailure, err}
		}
		return nil
	})
}

func clusterFailure(err error) error {
	if remedy := operator.Remedy(err); remedy != "" {
		err = fmt.Errorf("%w\nhint: %s", err, remedy)
	}
	return exitError{exitFailure, err}
}

func wantsJSON(command *cobra.Command) bool {
	asJSON, _ := command.Flags().GetBool("json")
	return asJSON
}

func writeJSON(command *cobra.Command, value any) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func writeReport(command *cobra.Command, report operator.Report) error {
	if wantsJSON(command) {
		return writeJSON(command, report)
	}
	var text, shown strings.Builder
	report.Print(&text)
	for line := range strings.Lines(text.String()) { // it quotes what producers and consumers chose
		fmt.Fprintln(&shown, escaped(strings.TrimRight(line, " \n")))
	}
	_, err := io.WriteString(command.OutOrStdout(), shown.String())
	return err
}

// subscriptionFlag adds --subscription, which completes from the topic in the first argument.
func subscriptionFlag(command *cobra.Command, name *string, usage string) {
	command.Flags().FuncP("subscription", "s", usage, func(value string) error {
		if *name = value; value == "" { // as from an unset shell variable
			return errors.New("the name is empty")
		}
		return nil
	})
	_ = command.RegisterFlagCompletionFunc("subscription", completeSubscription) // it fails only for a flag that is missing
}

func completion(command *cobra.Command, list func(context.Context, *operator.Cluster) []string) ([]string, cobra.ShellCompDirective) {
	cluster, err := connect(command)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionDeadline)
	defer cancel()
	var names []string
	directive := cobra.ShellCompDirectiveNoFileComp
	for _, name := range list(ctx, cluster) {
		if escaped(name) == name {
			names = append(names, name)
		}
	}
	if len(names) == 1 && strings.HasSuffix(names[0], "/") {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return names, directive
}

func completeTopics(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return completion(command, func(ctx context.Context, cluster *operator.Cluster) []string {
		return cluster.CompleteTopic(ctx, prefix)
	})
}

// completeFirstTopic is for a command whose first argument alone is a topic.
func completeFirstTopic(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completeTopics(command, args, prefix)
}

func completeSubscription(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completion(command, func(ctx context.Context, cluster *operator.Cluster) []string {
		return cluster.CompleteSubscription(ctx, args[0], prefix)
	})
}

// withSelector gives work the selector in args, which is nil if they are empty, and names its file in a fault.
func withSelector[R any](command *cobra.Command, args []string, work func(source *string) (R, error)) (result R, err error) {
	if len(args) == 0 {
		return work(nil)
	}
	source, name, err := readSelector(args[0], command.InOrStdin())
	if err != nil {
		return result, operator.BadInput(err)
	}
	result, err = work(&source)
	return result, inFile(name, err)
}

// inFile has a selector's fault name the file that it came from. Other errors stay as they are.
func inFile(name string, err error) error {
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		return operator.BadInput(fileFault{name, fault})
	}
	return err
}

// optionalDialect adds --dialect, and returns its reader: nil if the flag is not given, and empty for no dialect.
func optionalDialect(command *cobra.Command, usage string) func() *string {
	var chosen *string
	command.Flags().Func("dialect", usage, func(name string) error {
		var dialect selector.Dialect
		if chosen = &name; name == "" {
			return nil
		}
		err := dialect.UnmarshalText([]byte(name))
		name = dialect.String()
		return err
	})
	_ = command.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions([]string{"default", "starlight"}, cobra.ShellCompDirectiveNoFileComp))
	return func() *string { return chosen }
}
