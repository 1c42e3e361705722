package integration

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func TestInteropJavaAnswersAGoRequestor(t *testing.T) {
	s := newScene(t)
	java, queue := s.starlight(nil), client.Queue(s.topic)
	requests := java.subscribe(queue, nil)
	requestor, err := s.session(client.Config{}).NewRequestor(s.ctx, queue)
	s.check(err)
	for name, correlate := range map[string]func(javaMessage) []byte{
		"by message id":     func(request javaMessage) []byte { return []byte(request.ID) },
		"by correlation id": func(request javaMessage) []byte { return request.CorrelationID },
	} {
		var reply *client.Message
		var asking errgroup.Group
		asking.Go(func() (err error) {
			question := client.NewText("ping", nil)
			question.CorrelationID = "order123"
			reply, err = requestor.Request(s.ctx, question)
			return err
		})
		request := requests.receive(1)[0]
		stray, answer := javaText("not yours", nil), javaText(name, nil)
		stray.CorrelationID, answer.CorrelationID = []byte("another"), correlate(request)
		java.send(destinationOf(request.ReplyTo), nil, stray, answer)
		s.check(asking.Wait())
		s.sameBody(name, s.asJavaSeesIt(reply), answer)
	}
}

func TestInteropGoAnswersOnJavasTemporaryQueue(t *testing.T) {
	s := newScene(t)
	java, session, queue := s.starlight(starlightServerSide()), s.session(client.Config{}), client.Queue(s.topic)
	requests, temporary := s.consume(session, queue), java.temporaryQueue()
	question := javaText("ping", nil)
	question.ReplyTo = javaName(temporary)
	sent := java.send(queue, nil, question, question)
	for i, request := range s.receiveAll(requests, 2) {
		s.check(session.Reply(s.ctx, request, s.numberedTexts("eu")[0]))
		if request.ID != sent[i].ID {
			t.Errorf("Java sent %s, and %s arrived", sent[i].ID, request.ID)
		}
	}
	s.same(java.subscribe(temporary, javaOptions{"selector": "JMSCorrelationID = '" + sent[1].ID + "'"}).take(1), []int{1})
}
