package filterd

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestAnAnswerCarriesTheBytesOfAFewMatches(t *testing.T) {
	var messages []entrytest.Message
	for i := range 80 {
		messages = append(messages, entrytest.Message{Properties: []string{"n", strconv.Itoa(i)}, Payload: bytes.Repeat([]byte{'a'}, i)})
	}
	messages[5].Payload = make([]byte, maxMembersSize)
	members := func(indexes ...int) (all []byte) {
		for _, index := range indexes {
			all = append(all, entrytest.Members(messages[:index+1]...)[len(entrytest.Members(messages[:index]...)):]...)
		}
		return all
	}
	for name, c := range map[string]struct {
		features []string
		selector string
		given    []uint64
		members  []byte
	}{
		"few":        {[]string{membersFeature}, "n IN ('3', '63', '64', '79')", []uint64{1<<3 | 1<<63, 1 | 1<<15}, members(3, 63, 64, 79)},
		"the first":  {[]string{membersFeature}, "n = '0'", []uint64{1, 0}, members(0)},
		"many":       {[]string{membersFeature}, "n LIKE '1%'", nil, nil},
		"too large":  {[]string{membersFeature}, "n IN ('3', '5')", nil, nil},
		"not wanted": {nil, "n = '3'", nil, nil},
	} {
		_, connection := startService(t)
		h := hook{must(pb.NewFilterClient(connection).Session(t.Context()))}
		h.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{Features: c.features}}})
		h.call(subscribe(1, c.selector))
		answer := h.answer(judge(nil, entrytest.Batch(entrytest.LZ4, messages...)))
		if len(answer.GetMatches()) != 1 || !slices.Equal(answer.GetGiven(), c.given) || !bytes.Equal(answer.GetMembers(), c.members) {
			t.Errorf("%s: the answer gives %x, in %d bytes", name, answer.GetGiven(), len(answer.GetMembers()))
		}
	}
}
