package connection

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// NextRetry gives the wait that follows another, or 0.
func NextRetry(wait time.Duration) time.Duration { return min(max(2*wait, firstRetry), lastRetry) }

// RequireAdmin fails without the admin API.
func (c *Connection) RequireAdmin(purpose string) error {
	switch {
	case c.NoAdmin:
		return fmt.Errorf("it takes the admin API to %s, and %s is set", purpose, c.Names.NoAdmin)
	case c.Admin == nil:
		return fmt.Errorf("set %s, such as http://localhost:8080, to %s", c.Names.AdminURL, purpose)
	}
	return nil
}

// PreferAdmin is for what can be done without, if the user has chosen so.
func (c *Connection) PreferAdmin(purpose string) error {
	if c.NoAdmin || c.Admin != nil {
		return nil
	}
	return fmt.Errorf("%w; or set %s to go without", c.RequireAdmin(purpose), c.Names.NoAdmin)
}

type brokerFacts struct {
	askedAt         time.Time
	transactionsOff bool
}

// TransactionsAreOff is false where that is not known.
func (c *Connection) TransactionsAreOff(ctx context.Context) bool {
	if c.Admin == nil {
		return false
	}
	facts := c.facts.Load()
	if facts == nil || time.Since(facts.askedAt) >= c.DiscoveryPeriod {
		ctx, cancel := context.WithTimeout(ctx, lastRetry)
		defer cancel()
		facts = &brokerFacts{time.Now(), c.Admin.TransactionsAreOff(ctx)}
		c.facts.Store(facts)
	}
	return facts.transactionsOff
}

// Administer makes an admin call, again while the broker is starting or a topic has no owner.
func (c *Connection) Administer(ctx context.Context, purpose string, call func() error) error {
	if err := c.RequireAdmin(purpose); err != nil {
		return err
	}
	began := time.Now()
	for pause := firstRetry; ; pause = NextRetry(pause) {
		err := call()
		if err == nil {
			return nil
		}
		patience, remedy := c.diagnose(err)
		if ctx.Err() != nil {
			return fmt.Errorf("%s: %w", purpose, ctx.Err())
		}
		if time.Since(began)+pause > patience {
			return fmt.Errorf("%s: %w%s", purpose, err, remedy)
		}
		if err := wait.For(ctx, pause); err != nil {
			return fmt.Errorf("%s: %w", purpose, err)
		}
	}
}

// diagnose says how long a failed admin call is worth repeating, and what the user can do about it.
func (c *Connection) diagnose(err error) (patience time.Duration, remedy string) {
	if isUntrusted(err) {
		return 0, c.certificateRemedy()
	}
	if errors.Is(err, access.ErrLogin) {
		return c.StartupTimeout, "; check " + c.Names.OAuth2
	}
	without := ""
	if c.Names.NoAdmin != "" {
		without = ", or set " + c.Names.NoAdmin + " to go without the admin API"
	}
	refusal, refused := errors.AsType[*admin.StatusError](err)
	switch {
	case !refused:
		return c.StartupTimeout, "; check " + c.Names.AdminURL + without
	case strings.Contains(refusal.Reason, "CREATE_TOPIC"):
		return 0, "; it takes an admin of the tenant: set " + c.Names.Token + " for one" + without
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		return 0, "; set " + c.Names.Token + " for a role with the consume permission" + without
	case refusal.Status == http.StatusPreconditionFailed && !refusal.IsInUse(), refusal.Status >= http.StatusInternalServerError:
		return max(c.OperationTimeout, c.StartupTimeout), ""
	}
	return 0, ""
}
