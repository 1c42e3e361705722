package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/access"
	"github.com/pulsar-filter/pulsar-filter/internal/admin"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

func nextRetry(wait time.Duration) time.Duration { return min(max(2*wait, firstRetry), lastRetry) }

func (c *Connection) hasAdmin() bool { return c.config.AdminURL != "" && !c.config.NoAdmin }

func (c *Connection) requireAdmin(purpose string) error {
	switch {
	case c.config.NoAdmin:
		return fmt.Errorf("client: it takes the admin API to %s, and Config.NoAdmin is set", purpose)
	case c.config.AdminURL == "":
		return fmt.Errorf("client: set Config.AdminURL, such as http://localhost:8080, to %s", purpose)
	}
	return nil
}

// preferAdmin is for what can be done without, if the user has chosen so.
func (c *Connection) preferAdmin(purpose string) error {
	if c.config.NoAdmin || c.hasAdmin() {
		return nil
	}
	return fmt.Errorf("%w; or set Config.NoAdmin to go without", c.requireAdmin(purpose))
}

type brokerFacts struct {
	askedAt         time.Time
	transactionsOff bool
}

// transactionsAreOff is false where that is not known.
func (c *Connection) transactionsAreOff(ctx context.Context) bool {
	if !c.hasAdmin() {
		return false
	}
	facts := c.brokerFacts.Load()
	if facts == nil || time.Since(facts.askedAt) >= c.config.DiscoveryPeriod {
		ctx, cancel := context.WithTimeout(ctx, lastRetry)
		defer cancel()
		facts = &brokerFacts{time.Now(), c.admin.TransactionsAreOff(ctx)}
		c.brokerFacts.Store(facts)
	}
	return facts.transactionsOff
}

// administer makes an admin call, again while the broker is starting or a topic has no owner.
func (c *Connection) administer(ctx context.Context, purpose string, call func() error) error {
	if err := c.requireAdmin(purpose); err != nil {
		return err
	}
	began := time.Now()
	for wait := firstRetry; ; wait = nextRetry(wait) {
		err := call()
		if err == nil {
			return nil
		}
		patience, remedy := c.diagnose(err)
		if ctx.Err() != nil {
			return fmt.Errorf("client: %s: %w", purpose, ctx.Err())
		}
		if time.Since(began)+wait > patience {
			return fmt.Errorf("client: %s: %w%s", purpose, err, remedy)
		}
		if err := pause(ctx, wait); err != nil {
			return fmt.Errorf("client: %s: %w", purpose, err)
		}
	}
}

// diagnose says how long a failed admin call is worth repeating, and what the user can do about it.
func (c *Connection) diagnose(err error) (patience time.Duration, remedy string) {
	if isUntrusted(err) {
		return 0, "; " + certificateRemedy
	}
	if errors.Is(err, access.ErrLogin) {
		return c.config.StartupTimeout, "; check Config.OAuth2"
	}
	refusal, refused := errors.AsType[*admin.StatusError](err)
	switch {
	case !refused:
		return c.config.StartupTimeout, "; check Config.AdminURL, or set Config.NoAdmin to go without the admin API"
	case strings.Contains(refusal.Reason, "CREATE_TOPIC"):
		return 0, "; it takes an admin of the tenant: set Config.Token or TokenFile for one, or set Config.NoAdmin to go without the admin API"
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		return 0, "; set Config.Token or TokenFile for a role with the consume permission, or set Config.NoAdmin to go without the admin API"
	case refusal.Status == http.StatusPreconditionFailed && !refusal.IsInUse(), refusal.Status >= http.StatusInternalServerError:
		return max(c.config.OperationTimeout, c.config.StartupTimeout), ""
	}
	return 0, ""
}
