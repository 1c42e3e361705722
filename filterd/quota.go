package filterd

import (
	"fmt"
	"sync"
)

type usage struct{ count, bytes int }

func (u usage) plus(v usage) usage      { return usage{u.count + v.count, u.bytes + v.bytes} }
func (u usage) minus(v usage) usage     { return usage{u.count - v.count, u.bytes - v.bytes} }
func (u usage) within(limit usage) bool { return u.count <= limit.count && u.bytes <= limit.bytes }

// ruleUsage is what one rule counts for.
func ruleUsage(topic string, settings map[string]string) usage {
	u := usage{count: 1, bytes: len(topic)}
	for key, value := range settings {
		u.bytes += len(key) + len(value)
	}
	return u
}

// quota counts something for each tenant and for all, across streams.
type quota struct {
	things                  string
	tenantLimit, totalLimit usage

	mutex   sync.Mutex
	tenants map[string]usage
	total   usage
}

func newQuota(things string, tenantLimit, totalLimit usage) *quota {
	return &quota{things: things, tenantLimit: tenantLimit, totalLimit: totalLimit, tenants: map[string]usage{}}
}

// refusal says which limit stands in the way.
type refusal struct {
	reason    string
	retryable bool // it may pass once something is given back
}

func (q *quota) take(tenant string, wanted usage) *refusal {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	held, total := q.tenants[tenant].plus(wanted), q.total.plus(wanted)
	switch {
	case !held.within(q.tenantLimit):
		return &refusal{q.describe(fmt.Sprintf("tenant %.60q", tenant), held, q.tenantLimit), wanted.within(q.tenantLimit)}
	case !total.within(q.totalLimit):
		return &refusal{q.describe("the daemon", total, q.totalLimit), true}
	}
	q.tenants[tenant], q.total = held, total
	return nil
}

func (q *quota) inUse() usage {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.total
}

func (q *quota) describe(holder string, held, limit usage) string {
	if held.count > limit.count {
		return fmt.Sprintf("past a limit: %s may have %d %s", holder, limit.count, q.things)
	}
	return fmt.Sprintf("past a limit: %s may have %d bytes of %s, and would have %d", holder, limit.bytes, q.things, held.bytes)
}

func (q *quota) give(tenant string, taken usage) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.total = q.total.minus(taken)
	if q.tenants[tenant] = q.tenants[tenant].minus(taken); q.tenants[tenant].count == 0 {
		delete(q.tenants, tenant)
	}
}
