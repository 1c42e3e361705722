package connection

import (
	"crypto/tls"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

func TestOnlyALastingRefusalEndsAWait(t *testing.T) {
	var written strings.Builder
	var watched refusals
	var reported []error
	stop := watched.watch(func(refusal error) { reported = append(reported, refusal) })
	errorsOnly := slog.NewTextHandler(&written, &slog.HandlerOptions{Level: slog.LevelError})
	library := log.NewLoggerWithSlog(slog.New(libraryLog{next: errorsOnly, refusals: &watched}))
	untrusted := library.WithError(&tls.CertificateVerificationError{Err: io.EOF})

	library.WithError(io.EOF).Warn("Failed to connect to broker.")
	library.Warnf("Failed to establish connection with broker: '%s'", "Broker is not ready")
	library.WithError(&intact.AuthenticationError{}).Warn("in any words")
	untrusted.Warn("Failed to connect to broker.")
	stop()
	untrusted.Error("passed on")

	if len(reported) != 2 || !isUntrusted(reported[1]) {
		t.Errorf("reported %v", reported)
	}
	if lines := written.String(); strings.Count(lines, "\n") != 1 || !strings.Contains(lines, `msg="passed on" error=`) {
		t.Errorf("the application's logger got:\n%s", lines)
	}
}

func TestMessagesUnderWayAtACloseBringNoWarning(t *testing.T) {
	var written strings.Builder
	library := log.NewLoggerWithSlog(slog.New(libraryLog{next: slog.NewTextHandler(&written, nil), refusals: new(refusals)}))
	library.Warn("Got unexpected message: ", "ledgerId:3 entryId:106")
	if written.Len() > 0 {
		t.Errorf("the application's logger got %s", &written)
	}
}
