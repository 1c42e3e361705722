package integration

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
)

// open is for the consumers in clients/. They read a command from each line, and answer with a line,
// which begins with "error: " if the library has failed:
//
//	open QUERY                       answers with the consumer's number; a key with a dot is a consumer property
//	poll CONSUMER MOST               answers with the lines of [libraryConsumer], and tabs between them
//	read-all READER                  answers with the payloads that come while it says that it has more
//	ACTION CONSUMER ARGUMENT...      see [action]
//
// Java also has these:
//
//	send TOPIC commit|abort FIRST COUNT    sends a numbered batch in a transaction, with every fifth in the EU
//	hold                                   takes one message in a transaction, and closes the latest consumer
//	release                                aborts that transaction
func (p *program) open(s *scene, options consumerOptions) (libraryConsumer, error) {
	settings, query := options.properties(), url.Values{}
	settings["topic"], settings["subscription"], settings["kind"] = s.topic, options.subscription, options.kind
	settings["url"], settings["trustFile"], settings["deadLetterTopic"] = options.url, options.trustFile, options.deadLetterTopic
	if options.acksByIndex() || options.acks == byBatch {
		settings["batchIndexAck"] = fmt.Sprint(options.acksByIndex())
	}
	if options.ackTimeout > 0 {
		settings["ackTimeoutMillis"] = fmt.Sprint(options.ackTimeout.Milliseconds())
	}
	if options.retries {
		settings["retries"] = "true"
	}
	for key, value := range settings {
		if value != "" {
			query.Set(key, value)
		}
	}
	number, err := p.exchange("open", query.Encode())
	return programConsumer{p, number}, err
}

// subscribe opens the consumer for "hold".
func (p *program) subscribe(s *scene, subscription, kind string, acks ackMode) {
	s.Helper()
	s.open(p, consumerOptions{subscription: subscription, kind: kind, acks: acks})
}

// exchange may be called from several goroutines.
func (p *program) exchange(words ...any) (string, error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	_, unsent := fmt.Fprintln(p.commands, words...)
	reply, err := p.replies.ReadString('\n')
	if failure, failed := strings.CutPrefix(reply, "error: "); failed {
		err = errors.New(strings.TrimSpace(failure))
	}
	if err := errors.Join(unsent, err); err != nil {
		return "", fmt.Errorf("%v: %w", words[0], err)
	}
	return strings.TrimSuffix(reply, "\n"), nil
}

type programConsumer struct {
	program *program
	number  string
}

func (c programConsumer) poll(most int) ([]string, error) {
	reply, err := c.program.exchange("poll", c.number, most)
	return strings.FieldsFunc(reply, func(r rune) bool { return r == '\t' }), err
}

func (c programConsumer) act(action action, arguments ...any) error {
	_, err := c.program.exchange(append([]any{action, c.number}, arguments...)...)
	return err
}

func formatID(id pulsar.MessageID) string { return base64.StdEncoding.EncodeToString(id.Serialize()) }

func parseID(text string) (pulsar.MessageID, error) {
	serialised, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	return pulsar.DeserializeMessageID(serialised)
}
