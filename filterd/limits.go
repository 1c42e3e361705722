package filterd

import "runtime"

// docs/limits.md states the main ones for operators.
const (
	// maxRequestSize is above gRPC's 4 MiB, which one Pulsar entry can pass.
	maxRequestSize = 64 << 20
	// maxItems bounds a request's entries, rivals and settings together, since
	// two bytes on the wire decode to over a hundred. The hook sends 4,096.
	maxItems = 1 << 16
	// maxRivals bounds a decision, whose cost is rivals times matches.
	maxRivals = 4096
	// maxEarlierSchemas bounds the versions that go with one schema.
	maxEarlierSchemas = 16
	// maxHeaderSize is far above what gRPC's own headers need.
	maxHeaderSize = 16 << 10

	// maxPairs bounds a batch's members times its topic's rules. Judging keeps up to two bits for each.
	maxPairs = 1 << 29
	// maxAnswerSize and maxJudgementSize count memory, which is more than the
	// encoding. With its refusals, a judgement stays under the hook's 64 MiB.
	maxAnswerSize    = 16 << 20
	maxJudgementSize = 32 << 20
	// maxLacksSize is apart from those, so that what only serves to count costs no entry its answer.
	maxLacksSize = 4 << 20

	// A stream is not read while it has this many requests, or bytes of them, unanswered.
	maxInFlightRequests = 256
	maxInFlightSize     = 32 << 20
	// maxTotalInFlight is for all streams together. Past it, each gets one request at a time.
	maxTotalInFlight = 256 << 20
	// maxUnsent is how many bytes of answers may wait for a peer before its other requests wait too.
	maxUnsent = 16 << 20

	// sharedMemorySize holds the windows of one sweep at full speed. A daemon has at most maxSharedMemories.
	sharedMemorySize  = 12 << 20
	maxSharedMemories = 4

	// reservedJobs are open only to tenants with no other job, so it takes more
	// tenants than this, all stuck, to keep another from starting.
	reservedJobs = 8
)

// limits holds those that tests lower.
type limits struct {
	cores                       int
	connections, streams        int
	tenantRules, totalRules     usage
	tenantSchemas, totalSchemas usage
	tenantCalls, totalCalls     int // of Decide
	briefRequest                int // the most bytes that are judged on the goroutine that reads the stream
}

func defaultLimits() limits {
	return limits{
		cores:         runtime.GOMAXPROCS(0),
		connections:   256,
		streams:       8192,
		tenantRules:   usage{count: 50_000, bytes: 16 << 20},
		totalRules:    usage{count: 500_000, bytes: 128 << 20},
		tenantSchemas: usage{count: 10_000, bytes: 16 << 20},
		totalSchemas:  usage{count: 100_000, bytes: 128 << 20},
		tenantCalls:   64,
		totalCalls:    256,
		briefRequest:  smallRequest,
	}
}
