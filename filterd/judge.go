package filterd

import (
	"cmp"
	"time"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/pacing"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

const (
	// briefWork bounds a request's bytes times those of its topic's rules, which one
	// message's cost follows, for a request to be judged on the goroutine that reads.
	briefWork = 1 << 27
	// yieldSpacing matches that within a batch.
	yieldSpacing = time.Millisecond
)

// judging is one Judge request under way.
type judging struct {
	*session
	request *pb.Judge
	topic   *topic
	version *version
	job     *job
	judge   *subscription.Judge
	tally   tally
	schema  namedSchema // of the entry in hand
	// reading says that its goroutine is the one that reads the stream.
	reading   bool
	sizing    bool // see entry
	yieldedAt time.Time
}

// judge answers a small request in place, which saves waking another goroutine.
func (s *session) judge(request *pb.Judge, size int, done func()) error {
	t := s.rules.topic(request.GetTopic())
	j := &judging{session: s, request: request, topic: t, version: t.read(), tally: tally{began: time.Now()}}
	if size <= s.limits.briefRequest && j.version.isReady() && size*t.judging.bytes <= briefWork && !s.inFlight.peerIsBehind() {
		j.job = s.scheduler.beginBrief(t.tenant)
	}
	if j.reading = j.job != nil; !j.reading {
		go j.run(done)
		return nil
	}
	if j.run(done); !j.reading {
		return errRelieved
	}
	return nil
}

func (j *judging) run(done func()) {
	defer done()
	if j.job == nil {
		j.awaitTurn()
	}
	var answers *judgement
	if j.job != nil {
		j.orFail(func() { answers = j.entries() })
		j.job.end()
	}
	j.version.readers.Done()
	if answers != nil {
		j.metrics.answered(&j.tally, j.metrics.judging)
		j.send(&pb.Response{Kind: &pb.Response_Judgement{Judgement: answers.message}}, answers.size)
	}
}

// awaitTurn leaves no job if the session ends first.
func (j *judging) awaitTurn() {
	<-j.version.ready
	for {
		j.inFlight.awaitPeer()
		if j.job = j.scheduler.begin(j.ctx, j.topic.tenant); j.job == nil || !j.inFlight.peerIsBehind() {
			return
		}
		j.job.end()
	}
}

// entries gives nil if it was abandoned.
func (j *judging) entries() *judgement {
	j.judge, j.yieldedAt = j.judges.Get().(*subscription.Judge), time.Now()
	pacing.SetYield(j.judge, j.yield)
	answers := newJudgement(j.request, j.topic.offer(j.request.GetOffer()), j.topic.nameKeys)
	var position subscription.Position
	now := clock(cmp.Or(j.request.GetNowUnixMs(), j.request.GetOffer().GetNowUnixMs()))
	for i, entry := range j.request.GetEntries() {
		if i > 0 && !j.goOn() {
			break
		}
		stored := entryOf(entry, &position)
		if stored.Now = now; j.sendsSchemas {
			j.schema, stored.Schemas = namedSchema{j.schemas, entry}, &j.schema
		}
		answer := j.entry(stored)
		j.tally.add(entry.GetData(), answer)
		if !answers.add(answer, entry.GetAckSet()) {
			break
		}
		if j.takesMembers {
			answers.giveMembers(j.judge, answer)
		}
	}
	pacing.SetYield(j.judge, nil)
	j.judges.Put(j.judge)
	if j.ctx.Err() != nil {
		return nil
	}
	return answers
}

// entry keeps a batch's members times the rules within maxPairs. Where the rules are many enough
// to pass that, it stops a long batch at the first yield to learn its size, and then starts again.
func (j *judging) entry(entry subscription.Entry) *subscription.Answer {
	rules := j.topic.judging.count
	if rules <= maxPairs/batch.MaxMembers {
		return j.ask(entry)
	}
	j.sizing = true
	answer := j.ask(entry)
	stopped := !j.sizing
	j.sizing = false
	switch {
	case answer.Size*rules > maxPairs:
		return tooManyPairs(answer.Size, rules)
	case stopped:
		return j.ask(entry)
	}
	return answer
}

// ask makes an entry that causes a panic unreadable, so that it is delivered and blocks nothing.
func (j *judging) ask(entry subscription.Entry) (answer *subscription.Answer) {
	if !j.faults.survive(func() { answer = j.judgeEntry(j.judge, j.topic.rules, entry) }) {
		j.judge = new(subscription.Judge)
		pacing.SetYield(j.judge, j.yield)
		return &subscription.Answer{Unreadable: errFault}
	}
	return answer
}

// goOn yields if that is due, and gives false if the request is abandoned.
func (j *judging) goOn() bool {
	if (j.reading || j.scheduler.contested.Load()) && time.Since(j.yieldedAt) > yieldSpacing {
		j.yield()
	}
	return j.ctx.Err() == nil
}

func (j *judging) yield() bool {
	if j.sizing {
		j.sizing = false
		return false
	}
	if j.reading { // the request was not brief after all
		j.reading = false
		go j.receive()
	}
	goOn := j.ctx.Err() == nil && j.job.yield(j.ctx)
	j.yieldedAt = time.Now()
	return goOn
}
