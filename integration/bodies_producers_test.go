package integration

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// bodyProducer sends bodies with no properties. The form is "single", "batched" or "chunked". keys may be nil.
type bodyProducer struct {
	send func(s *scene, codec entrytest.Codec, form string, keys crypto.KeyReader, bodies [][]byte)
	// chunkedBytes is the size of a body that is chunked under any codec.
	chunkedBytes int
}

func (s *scene) bodyProducer(language string) bodyProducer {
	switch language {
	case "Java":
		return bodyProducer{s.javaProgram("clients.BodyProducer", "broker.classpath", cluster.ServiceURL).sendBodies, 40_000}
	case "Python": // which chunks only at the broker's limit
		return bodyProducer{s.pythonProgram("body_producer.py").sendBodies, 7_200_000}
	}
	return bodyProducer{sendBodiesFromGo, 40_000}
}

// sendBodies writes the line "TOPIC CODEC FORM KEY FILE...". KEY is a public key's file, or "-".
// The program sends each file as a message, and answers with an empty line.
func (p *program) sendBodies(s *scene, codec entrytest.Codec, form string, keys crypto.KeyReader, bodies [][]byte) {
	s.Helper()
	folder := s.TempDir()
	file := func(name string, content []byte) string {
		s.check(os.WriteFile(filepath.Join(folder, name), content, 0o600))
		return filepath.Join(folder, name)
	}
	words := []any{s.topic, strings.ToUpper(codec.String()), form, "-"}
	if keys != nil {
		public, err := keys.PublicKey("key", nil)
		s.check(err)
		words[3] = file("key", public.Key())
	}
	for i, body := range bodies {
		words = append(words, file(fmt.Sprint(i), body))
	}
	p.reply(s, words...)
}

func sendBodiesFromGo(s *scene, codec entrytest.Codec, form string, keys crypto.KeyReader, bodies [][]byte) {
	s.Helper()
	options := pulsar.ProducerOptions{
		CompressionType: pulsar.CompressionType(codec), DisableBatching: form != "batched", EnableChunking: form == "chunked", ChunkMaxMessageSize: 10_000,
	}
	if keys != nil {
		options.Encryption = &pulsar.ProducerEncryptionInfo{KeyReader: keys, Keys: []string{"key"}}
	}
	producer, outcomes := s.producer(options), make(chan error, len(bodies))
	for _, body := range bodies {
		producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: body}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { outcomes <- err })
	}
	s.check(producer.FlushWithCtx(s.ctx))
	for range bodies {
		s.check(<-outcomes)
	}
}

// document is JSON of a size, which no codec shortens much. Its last field is that size.
func document(size int) []byte {
	const start = `{"filler":"`
	end, noise := fmt.Sprintf(`","size":%d}`, size), make([]byte, size)
	rand.Read(noise)
	return append(base64.StdEncoding.AppendEncode([]byte(start), noise)[:size-len(end)], end...)
}

// sendEveryForm returns the bodies, in order. The last is a document.
func (p bodyProducer) sendEveryForm(s *scene, keys crypto.KeyReader) (sent [][]byte) {
	s.Helper()
	const zlibWindow = 32 << 10
	for _, codec := range entrytest.Codecs {
		for _, form := range []string{"single", "batched", "chunked"} {
			bodies := [][]byte{{}, document(100), {0}, document(zlibWindow), {}}
			if form == "chunked" {
				bodies = [][]byte{{}, document(p.chunkedBytes)}
			}
			p.send(s, codec, form, keys, bodies)
			sent = append(sent, bodies...)
		}
	}
	return sent
}
