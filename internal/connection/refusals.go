package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/access"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

const (
	certificateRemedy = "name the broker's authority in Config.TLS.TrustFile, and use a host name that its certificate has"
	tokenRemedy       = "set Config.Token or TokenFile to a token that the broker accepts"
	permissionRemedy  = "grant the client's role the permission to produce or consume there"
)

// refusals ends the calls that wait for a broker whose handshake has failed for good. The Pulsar
// library only logs the cause: it tries again until OperationTimeout, and then says "connection error".
type refusals struct {
	mutex   sync.Mutex
	waiting map[*context.CancelCauseFunc]bool
}

func (r *refusals) watch(cancel context.CancelCauseFunc) (stop func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.waiting == nil {
		r.waiting = map[*context.CancelCauseFunc]bool{}
	}
	r.waiting[&cancel] = true
	return func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.waiting, &cancel)
	}
}

func (r *refusals) report(refusal error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for cancel := range r.waiting {
		(*cancel)(refusal)
	}
}

// reach is [wait.Call] for a call that may have to connect. Its error says what to do about a refusal.
func reach[T any](ctx context.Context, c *Connection, call func() (T, error), tooLate func(T)) (T, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer c.refusals.watch(cancel)()
	value, err := wait.Call(watched, call, tooLate)
	switch {
	case err == nil, ctx.Err() != nil:
	case watched.Err() != nil:
		err = context.Cause(watched)
	case isUntrusted(err): // a lookup over HTTP logs nothing, and gives this after OperationTimeout
		err = fmt.Errorf("%w; %s", err, certificateRemedy)
	case strings.HasPrefix(err.Error(), "Code: 401"):
		err = fmt.Errorf("%w; %s, and %s", err, tokenRemedy, permissionRemedy)
	case strings.Contains(err.Error(), "AuthorizationError"), strings.HasPrefix(err.Error(), "Code: 403"):
		err = fmt.Errorf("%w; %s", err, permissionRemedy)
	case err.Error() == "connection error":
		err = fmt.Errorf("%w; check Config.ServiceURL, and see Config.Logger for the cause", err)
	}
	return value, err
}

// libraryLog passes the library's log on, and finds the refusals in it.
type libraryLog struct {
	next     slog.Handler
	refusals *refusals
	cause    error // the library attaches it before it writes the line
}

func (l libraryLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level == slog.LevelWarn || l.next.Enabled(ctx, level)
}

func (l libraryLog) WithAttrs(attributes []slog.Attr) slog.Handler {
	for _, attribute := range attributes {
		if attribute.Key == "error" {
			l.cause, _ = attribute.Value.Any().(error)
		}
	}
	l.next = l.next.WithAttrs(attributes)
	return l
}

func (l libraryLog) WithGroup(name string) slog.Handler {
	l.next = l.next.WithGroup(name)
	return l
}

func (l libraryLog) Handle(ctx context.Context, record slog.Record) error {
	if refusal := refusalIn(record.Message, l.cause); refusal != nil {
		l.refusals.report(refusal)
	}
	if strings.HasPrefix(record.Message, "Got unexpected message") { // one for each that was under way at a Close
		record.Level = slog.LevelDebug
	}
	if !l.next.Enabled(ctx, record.Level) {
		return nil
	}
	return l.next.Handle(ctx, record)
}

// refusalIn is nil for what may pass, such as a broker that is starting.
func refusalIn(message string, cause error) error {
	if isUntrusted(cause) {
		return fmt.Errorf("%w; %s", cause, certificateRemedy)
	}
	if errors.Is(cause, access.ErrLogin) {
		return fmt.Errorf("%w; check Config.OAuth2", cause)
	}
	if reason, isAnswer := strings.CutPrefix(message, "Failed to establish connection with broker: "); isAnswer && strings.Contains(reason, "authenticate") {
		return fmt.Errorf("the broker answers %s; %s", reason, tokenRemedy)
	}
	return nil
}

func isUntrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}
