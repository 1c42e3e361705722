package connection

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

const permissionRemedy = "grant the client's role the permission to produce or consume there"

func (c *Connection) certificateRemedy() string {
	return "; name the broker's authority in " + c.Names.TrustFile + ", and use a host name that its certificate has"
}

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

// Reach is [wait.Call] for a call that may have to connect. Its error says what to do about a refusal.
func Reach[T any](ctx context.Context, c *Connection, call func() (T, error), tooLate func(T)) (T, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer c.refusals.watch(cancel)()
	value, err := wait.Call(watched, call, tooLate)
	if err == nil || ctx.Err() != nil {
		return value, err
	}
	err = cmp.Or(context.Cause(watched), err)
	return value, fmt.Errorf("%w%s", err, c.remedyFor(err))
}

func (c *Connection) remedyFor(err error) string {
	token := "; set " + c.Names.Token + " to a token that the broker accepts"
	switch text := err.Error(); {
	case isUntrusted(err): // a lookup over HTTP logs nothing, and gives this after OperationTimeout
		return c.certificateRemedy()
	case errors.Is(err, access.ErrLogin):
		return "; check " + c.Names.OAuth2
	case errors.As(err, new(*intact.AuthenticationError)):
		return token
	case strings.HasPrefix(text, "Code: 401"):
		return token + ", and " + permissionRemedy
	case IsDenied(err):
		return "; " + permissionRemedy
	case text == "connection error":
		return "; check " + c.Names.ServiceURL + ", and see " + c.Names.Log + " for the cause"
	}
	return ""
}

// IsDenied reports whether the role lacks a permission. The library gives the broker's code only as text.
func IsDenied(err error) bool {
	return strings.Contains(err.Error(), "AuthorizationError") || strings.Contains(err.Error(), "Code: 403")
}

// libraryLog passes the library's log on, and finds the refusals among the errors attached to it.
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
	if isRefusal(l.cause) {
		l.refusals.report(l.cause)
	}
	if strings.HasPrefix(record.Message, "Got unexpected message") { // one for each that was under way at a Close
		record.Level = slog.LevelDebug
	}
	if !l.next.Enabled(ctx, record.Level) {
		return nil
	}
	return l.next.Handle(ctx, record)
}

// isRefusal is false for what may pass, such as a broker that is starting.
func isRefusal(cause error) bool {
	return isUntrusted(cause) || errors.Is(cause, access.ErrLogin) || errors.As(cause, new(*intact.AuthenticationError))
}

func isUntrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}
