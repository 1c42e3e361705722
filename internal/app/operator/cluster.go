// Package operator does the work of the commands that talk to a cluster. Each
// gives a report that can be written as JSON, or printed for people.
package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/internal/app/clientconf"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const (
	// callsAtOnce keeps a walk over many topics from crowding the broker's web server.
	callsAtOnce = 8
	// patience bounds each wait on the binary protocol.
	patience = 15 * time.Second
)

// Cluster is a connection to one cluster.
type Cluster struct {
	// Models stands for the brokers' directory. Without it, a selector that names a model is undecided.
	Models *subscription.Models

	admin   admin.Client
	options pulsar.ClientOptions
}

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// BadInput marks an error as the user's: what was asked for is wrong, or does not exist.
func BadInput(err error) error { return inputError{err} }

// IsBadInput tells the user's errors from the cluster's.
func IsBadInput(err error) bool { return errors.As(err, new(inputError)) }

func badInput(format string, args ...any) error { return BadInput(fmt.Errorf(format, args...)) }

// Connect reads the settings' files. It sends nothing yet.
func Connect(s clientconf.Settings) (*Cluster, error) {
	credentials := s.Credentials()
	web, err := credentials.Admin(s.AdminURL)
	if err != nil {
		return nil, err
	}
	options, err := credentials.ClientOptions(s.ServiceURL)
	options.Logger, options.OperationTimeout, options.ConnectionTimeout = log.DefaultNopLogger(), patience, patience
	return &Cluster{admin: web, options: options}, err
}

// newReader's client must be closed.
func (c *Cluster) newReader() (stored.Reader, error) {
	client, err := intact.NewClient(c.options)
	return stored.Reader{Admin: c.admin, Client: client, Patience: patience}, err
}

// Remedy names the flag that may cure an error, or is empty.
func Remedy(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, access.ErrLogin):
		return "check issuerUrl, audience and the key file in --auth-params"
	case isRefusal(err):
		return "give credentials that allow this, with --token-file, --token or --auth-plugin"
	case errors.Is(err, stored.ErrNoReader):
		return "that takes the permission to consume, and a broker's address that can be reached from here: see --url"
	case untrusted:
		return "name the broker's authority with --tls-trust-cert-path, and use a host name that its certificate has"
	case isNetwork && failure.Op == "dial":
		return "give the broker's web address with --admin-url, or name a client.conf in PULSAR_CLIENT_CONF"
	}
	return ""
}

// each does work for every item, a few at once, and returns the results in order.
func each[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = work(ctx, item)
			}
			return err
		})
	}
	return results, group.Wait()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
