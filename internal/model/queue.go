package model

import "slices"

// fairQueue lets tenants take turns at the workers.
type fairQueue struct {
	turns   []string // the tenants that wait, next first
	waiting map[string][]*build
	running map[string]int
	busy    int
}

func (q *fairQueue) add(b *build) {
	if len(q.waiting[b.askedBy]) == 0 {
		q.turns = append(q.turns, b.askedBy)
	}
	q.waiting[b.askedBy] = append(q.waiting[b.askedBy], b)
}

// take gives the next build to run, if any may. No tenant gets every worker.
func (q *fairQueue) take(workers int) *build {
	for q.busy < workers {
		turn := slices.IndexFunc(q.turns, func(tenant string) bool { return q.running[tenant] < workers-1 })
		if turn < 0 {
			break
		}
		tenant := q.turns[turn]
		b, rest := q.waiting[tenant][0], q.waiting[tenant][1:]
		q.waiting[tenant][0] = nil
		q.turns = slices.Delete(q.turns, turn, turn+1)
		if delete(q.waiting, tenant); len(rest) > 0 {
			q.turns, q.waiting[tenant] = append(q.turns, tenant), rest
		}
		if b.ctx.Err() == nil {
			q.busy++
			q.running[tenant]++
			return b
		}
	}
	return nil
}

func (q *fairQueue) finish(b *build) {
	q.busy--
	if q.running[b.askedBy]--; q.running[b.askedBy] == 0 {
		delete(q.running, b.askedBy)
	}
}
